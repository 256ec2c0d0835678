#pragma once

#include "tuner/database/records.h"

namespace tilesmith {

// A table for each run of winners that share a target.
std::string winners_table(const std::vector<Winner>& winners);
std::string winners_json(const std::vector<Winner>& winners);

}  // namespace tilesmith
