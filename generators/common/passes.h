// Lowering passes that run after Halide's own.
#pragma once

#include <Halide.h>
#include "generators/common/widening.h"

namespace tilesmith {

// The name of a zero that LLVM does not know. Each function defines it.
inline constexpr const char* run_time_zero = "run_time_zero";

// For what is computed before the pipeline. A generic kernel divides by a dozen counts there, of threads and of
// parts, and in a small problem, which would notice, each is one.
Halide::Expr dividing_naturally(const Halide::Expr& value, bool skips_ones);

// `views` names the inputs that are the memory of the last output.
void add_passes(Halide::Pipeline& pipeline, const Halide::Target& target, const std::set<std::string>& views,
                const Ranges& ranges);

}  // namespace tilesmith
