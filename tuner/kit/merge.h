#pragma once

#include <ostream>

#include "tuner/system/files.h"

namespace tilesmith {

// Each source is a kit's results, a database or a schedule file. None is taken in unless all can be read.
void merge_sources(const std::vector<std::string>& sources, const fs::path& database, std::ostream& log);

}  // namespace tilesmith
