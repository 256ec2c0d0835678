// Lowering passes that run after Halide's own.
#pragma once

#include <Halide.h>
#include "generators/halide/widening.h"

namespace tilesmith {

// The name of a zero that LLVM does not know. Each function defines it.
inline constexpr const char* run_time_zero = "run_time_zero";

// For what is computed before the pipeline. A kernel may divide by a dozen counts there, of threads and of
// parts. In a small problem, which would notice, each is one, so a test for that comes first.
Halide::Expr dividing_naturally(const Halide::Expr& value);

// Runs `body` with the variable `name` at each of 0 to count - 1.
Halide::Internal::Stmt counted_loop(const std::string& name, const Halide::Expr& count,
                                    const Halide::Internal::Stmt& body);

// `views` names the inputs that are the memory of the last output.
void add_passes(Halide::Pipeline& pipeline, const Halide::Target& target, const std::set<std::string>& views,
                const Ranges& ranges);

}  // namespace tilesmith
