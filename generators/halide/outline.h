#pragma once

#include <Halide.h>

namespace tilesmith {

// The loops of one of the module's functions, with what each innermost body does, for people to read.
std::string outline_of(const Halide::Module& module, const std::string& function);

}  // namespace tilesmith
