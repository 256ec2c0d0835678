// Winners that this build cannot vouch for are verified and timed again.
#pragma once

#include "tuner/search/problem_tuner.h"

namespace tilesmith {

// What stays of the claims to a place if the machine is too busy to time them.
enum class WhenBusy : uint8_t { all_rivals, first_that_is_right };

// For each problem and target among `claims` that this machine has: verifies their schedules, races them
// against the generic kernel and the database's winner, and records the outcome. Gives back the other claims.
std::vector<Winner> settle_claims(const std::vector<Winner>& claims, const Compiler& compiler,
                                  Database& database, WhenBusy when_busy, std::ostream& log);

// `winners`, with those settled that are stale or that claim the same place. It records nothing.
std::vector<Winner> renewed(const std::vector<Winner>& winners, const Compiler& compiler, WhenBusy when_busy,
                            std::ostream& log);

}  // namespace tilesmith
