// A library's dispatch table as C++.
#pragma once

#include "tuner/library/selection.h"

namespace tilesmith {

// It defines `library_kernels`.
std::string table_source(const LibraryKernels& kernels);

}  // namespace tilesmith
