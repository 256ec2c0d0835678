// Winners and trials as `query` prints them.
#pragma once

#include "tuner/report/filter.h"

namespace tilesmith {

enum class Format : uint8_t { table, json, csv };

// A table comes for each run of winners that share a target.
std::string format_winners(const std::vector<Winner>& winners, Format format);
std::string format_trials(const std::vector<PlacedTrial>& trials, Format format);

}  // namespace tilesmith
