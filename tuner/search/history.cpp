#include "tuner/search/history.h"

#include <fmt/format.h>

#include "tuner/measure/contest.h"

namespace tilesmith {
namespace {

// A schedule this far behind the search's leader will not catch up.
constexpr double out_of_reach = 1.12;

// A kernel that took this many times as long was disturbed.
constexpr double disturbance = 1.5;

void add_once(std::vector<Schedule>& schedules, const Schedule& schedule) {
  if (std::ranges::count(schedules, schedule) == 0) schedules.push_back(schedule);
}

}  // namespace

std::optional<double> recall_trials(const Database& database, const Problem& problem, const Target& target,
                                    Cache cache, Search& search, double generic_seconds) {
  std::optional<double> best;
  for (const auto& [trial, measurement] :
       database.trials(problem, target, cache, disturbance * generic_seconds)) {
    const bool machine_may_be_cause =
        trial.status == "killed" || trial.status == "out_of_memory" || trial.status == "timed_out";
    if (trial.is_generic || !is_of_this_build(trial) || machine_may_be_cause ||
        (!trial.has_failed() && !measurement))
      continue;
    const bool is_in_space =
        search.record(trial.schedule, measurement ? std::optional(measurement->ratio) : std::nullopt);
    if (is_in_space && measurement) best = std::min(best.value_or(measurement->ratio), measurement->ratio);
  }
  return best;
}

std::optional<Schedule> quickest_trial(const Database& database, const Problem& problem, const Target& target,
                                       Cache cache, const Search& search) {
  for (const Trial& trial : database.by_least_time(problem, target, cache)) {
    if (!trial.is_generic && !trial.has_failed() && search.most_like(trial.schedule) == trial.schedule)
      return trial.schedule;
  }
  return std::nullopt;
}

bool is_ruled_out(const std::optional<Winner>& standing, const SearchLimits& limits) {
  return standing && !is_stale(*standing) &&
         !limits.admit_weights(standing->problem.key, standing->trial.schedule);
}

std::vector<Schedule> incumbents_among(const std::optional<Winner>& standing, const std::vector<Winner>& claims,
                                       const std::optional<Schedule>& quickest, const SearchLimits& limits,
                                       const Search& search, std::ostream* log) {
  std::vector<Schedule> given;
  std::vector<Schedule> schedules;
  const auto enter = [&](const Winner& winner) {
    const Schedule& own = winner.trial.schedule;
    if (winner.trial.is_generic || is_ruled_out(winner, limits)) return;
    const auto schedule = is_stale(winner) ? search.most_like(own) : own;
    if (schedule) add_once(schedules, *schedule);
    if (log == nullptr || schedule == own || std::ranges::count(given, own) != 0) return;
    given.push_back(own);
    *log << (schedule
                 ? fmt::format("  Warning: '{}' is no schedule for this problem, so '{}' takes its place.\n",
                               to_text(own), to_text(*schedule))
                 : fmt::format("  Warning: '{}' is left out, since no algorithm {:?} serves this problem.\n",
                               to_text(own), own.word));
  };
  if (standing) enter(*standing);
  std::ranges::for_each(claims, enter);
  if (quickest) add_once(schedules, *quickest);
  return schedules;
}

std::vector<Schedule> choose_finalists(std::vector<Schedule> incumbents, const Search& search) {
  for (const Schedule& schedule : search.fastest(finalists, out_of_reach)) add_once(incumbents, schedule);
  return incumbents;
}

}  // namespace tilesmith
