#pragma once

#include "tuner/system/files.h"

namespace tilesmith {

// The lines of a text file in UTF-8, or in the encoding that its byte-order mark names.
std::vector<std::string> read_lines(const fs::path& file);

}  // namespace tilesmith
