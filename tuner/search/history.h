// Brings what the database knows of a problem into a search.
#pragma once

#include <cmath>

#include "tuner/database/database.h"
#include "tuner/search/search.h"

namespace tilesmith {

// Records every trial that still counts. Returns the least time among them, over the generic kernel's. A time
// does not count if the generic kernel was then much slower than its `generic_seconds` now.
std::optional<double> recall_trials(const Database& database, const Problem& problem, const Target& target,
                                    Cache cache, Search& search, double generic_seconds = HUGE_VAL);

// The schedule that has taken the fewest seconds in any race. Other work on a machine can flatter a ratio, but
// never a time.
std::optional<Schedule> quickest_trial(const Database& database, const Problem& problem, const Target& target,
                                       Cache cache, const Search& search);

// Whether the standing winner is outside the limits, so that it must give way without a race.
bool is_ruled_out(const std::optional<Winner>& standing, const SearchLimits& limits);

// What goes straight to the final: the standing winner, which is replaced only head to head, `claims` to its
// place, and the `quickest` trial. One that is stale comes as near to its schedule as today's knobs allow,
// which `log` is told.
std::vector<Schedule> incumbents_among(const std::optional<Winner>& standing, const std::vector<Winner>& claims,
                                       const std::optional<Schedule>& quickest, const SearchLimits& limits,
                                       const Search& search, std::ostream* log = nullptr);

// The incumbents, and the search's fastest.
std::vector<Schedule> choose_finalists(std::vector<Schedule> incumbents, const Search& search);

}  // namespace tilesmith
