// Gives each of a program's pipelines the signature of a KernelFunction, so that a call builds no
// halide_buffer_t.
#pragma once

#include "generators/halide/program.h"

namespace tilesmith {

// The functions SYMBOL_sizes, SYMBOL_pack and SYMBOL_run.
Halide::Module lowered(const Program& program, const std::string& symbol);

}  // namespace tilesmith
