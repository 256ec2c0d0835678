// Brings what the database knows of a problem into a search.
#pragma once

#include "tuner/database/database.h"
#include "tuner/measure/contest.h"
#include "tuner/search/search.h"

namespace tilesmith {

// Records every trial that still counts. Returns the least time among them, over the generic kernel's.
inline std::optional<double> recall_trials(const Database& database, const Problem& problem,
                                           const Target& target, Cache cache, Search& search) {
  std::optional<double> best;
  for (const auto& [trial, measurement] : database.trials(problem, target, cache)) {
    if (trial.is_generic || is_stale(problem, trial) || trial.status == "killed" ||
        trial.status == "out_of_memory" || (trial.status == "ok" && !measurement))
      continue;
    const bool is_in_space =
        search.record(trial.schedule, measurement ? std::optional(measurement->ratio) : std::nullopt);
    if (is_in_space && measurement) best = std::min(best.value_or(measurement->ratio), measurement->ratio);
  }
  return best;
}

// Whether the standing winner's weights pass the limit, so that it must give way without a race.
inline bool is_too_large(const std::optional<Winner>& standing, const SearchLimits& limits) {
  return standing && !is_stale(standing->problem, standing->trial) &&
         !fits_growth(standing->problem.key, standing->trial.schedule, limits.weight_growth);
}

// The search's fastest, and the standing winner, which is replaced only head to head.
inline std::vector<Schedule> choose_finalists(const Database& database, const Problem& problem,
                                              const Target& target, const SearchLimits& limits,
                                              const Search& search) {
  std::vector<Schedule> schedules = search.fastest(finalists);
  const auto standing = database.winner(problem, target);
  if (standing && !standing->trial.is_generic && !is_stale(problem, standing->trial) &&
      !is_too_large(standing, limits) && std::ranges::count(schedules, standing->trial.schedule) == 0) {
    schedules.push_back(standing->trial.schedule);
  }
  return schedules;
}

}  // namespace tilesmith
