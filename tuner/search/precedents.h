// The winners that a search starts from.
#pragma once

#include "tuner/database/records.h"
#include "tuner/search/search.h"
#include "tuner/system/installation.h"

namespace tilesmith {

// Those in schedules/.
std::vector<Winner> shipped_winners(const Installation& installation);

// The schedules that won the most similar problems with the target's instruction set, the nearest first.
std::vector<Precedent> precedents_for(const Problem& problem, const Target& target,
                                      const std::vector<Winner>& winners);

}  // namespace tilesmith
