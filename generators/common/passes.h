// Lowering passes that run after Halide's own.
#pragma once

#include <Halide.h>

namespace tilesmith {

// `value`, and a prefetch of `element`, which is one element of an array. The element need not exist.
Halide::Expr prefetching(const Halide::Expr& value, const Halide::Expr& element);

// A zero of which Halide knows only that it keeps an index aligned.
Halide::Expr unknown_zero();

void add_passes(Halide::Pipeline& pipeline, const Halide::Target& target);

}  // namespace tilesmith
