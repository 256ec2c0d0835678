// Brings what the database knows of a problem into a search.
#pragma once

#include "tuner/database/database.h"
#include "tuner/measure/contest.h"
#include "tuner/search/search.h"

namespace tilesmith {

// Records every trial that still counts. Returns the least time among them, over the generic kernel's.
inline std::optional<double> recall_trials(const Database& database, const Problem& problem,
                                           const Target& target, Search& search) {
  std::optional<double> best;
  for (const auto& [trial, measurement] : database.trials(problem, target)) {
    if (trial.is_generic || is_stale(problem, trial) || trial.status == "killed" ||
        trial.status == "out_of_memory")
      continue;
    search.record(trial.schedule, measurement ? std::optional(measurement->ratio) : std::nullopt);
    if (measurement) best = std::min(best.value_or(measurement->ratio), measurement->ratio);
  }
  return best;
}

// The search's fastest, and the standing winner, which is replaced only head to head.
inline std::vector<Schedule> choose_finalists(const Database& database, const Problem& problem,
                                              const Target& target, const Search& search) {
  std::vector<Schedule> schedules = search.fastest(finalists);
  const auto standing = database.winner(problem, target);
  if (standing && !standing->trial.is_generic && !is_stale(problem, standing->trial) &&
      std::ranges::count(schedules, standing->trial.schedule) == 0) {
    schedules.push_back(standing->trial.schedule);
  }
  return schedules;
}

}  // namespace tilesmith
