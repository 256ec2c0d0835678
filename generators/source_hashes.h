// The build computes these from the source files; see cmake/source_hashes.cmake.
#pragma once

#include <cstdint>

namespace tilesmith {

extern const char* const halide_version;

// Of Halide's version, and of the passes that turn a generator's program into code.
extern const char* const lowering_source_hash;

// Of those, and of all else that a kernel's code may depend on. Builds that have the same one generate the same
// code, which spares comparing it.
extern const int64_t generators_version;

}  // namespace tilesmith
