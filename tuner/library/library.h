#pragma once

#include "tuner/library/compiler.h"
#include "tuner/library/selection.h"

namespace tilesmith {

// Throws unless a library could be written to `folder`. Leaves nothing behind.
void check_output_folder(const fs::path& folder);

// `entries` has the tuned rows first. Files in `folder` are replaced only once the whole library is built.
void write_library(const std::vector<LibraryEntry>& entries, const Compiler& compiler, const fs::path& folder);

}  // namespace tilesmith
