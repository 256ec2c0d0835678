// Gives each of a program's pipelines the signature of a KernelFunction, so that a call builds no
// halide_buffer_t.
#pragma once

#include "generators/halide/program.h"

namespace tilesmith {

// The functions SYMBOL_sizes, SYMBOL_pack and SYMBOL_run.
Halide::Module lowered(const Program& program, const std::string& symbol);

// Halide emits vdpbf16ps only for one CPU or another. This refuses code for Zen 4 that Intel's could not run.
void compile_portably(const Halide::Module& module, std::map<Halide::OutputFileType, std::string> outputs);

}  // namespace tilesmith
