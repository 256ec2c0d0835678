// Winners as text, a line each. docs/schedules.md describes the format.
#pragma once

#include "tuner/database/records.h"
#include "tuner/system/files.h"

namespace tilesmith {

// Sorted, and with each line once.
std::string to_schedule_file(const std::vector<Winner>& winners);

// The winners have no times. One whose line was edited, or whose algorithm or Halide has changed, is stale.
std::vector<Winner> read_schedule_file(const fs::path& file);
std::vector<Winner> read_schedule_files(const std::vector<std::string>& files);

// Whether it begins as one does.
bool is_schedule_file(const fs::path& file);

}  // namespace tilesmith
