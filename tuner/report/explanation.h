// Why a kernel won, or why a problem has none, in words.
#pragma once

#include "tuner/database/database.h"
#include "tuner/system/installation.h"

namespace tilesmith {

std::string explain_winner(const Database& database, const Winner& winner, const Installation& installation);
std::string explain_miss(const Database& database, const Problem& problem, const Installation& installation);

// The few most like `problem`, each with what differs. Empty if its operation has no winner.
std::string nearest_tuned(const Database& database, const Problem& problem);

}  // namespace tilesmith
