// The database's rows as values.
#pragma once

#include <set>

#include "generators/algorithm.h"
#include "tuner/measure/cache.h"
#include "tuner/measure/sizes.h"
#include "tuner/system/target.h"

namespace tilesmith {

struct Measurement {
  double seconds = 0;
  double ratio = 1;  // Its time over the generic kernel's, in the same race.
  double spread = 0;
  Cache cache = Cache::warm;
};

// What bounds a problem's time on a target.
struct Limits {
  double arithmetic_ratio = 0;  // The time of its operations at the peak, over the generic kernel's.
  double memory_ratio = 0;      // The same for only reading as many bytes as its operands take.
  double flops_per_second = 0;
  double bytes_per_second = 0;
};

// The status of a trial that lost too clearly to be worth verifying.
inline constexpr const char* abandoned = "abandoned";

struct Trial {
  Schedule schedule;
  bool is_generic = false;
  int algorithm_version = 0;
  std::string halide_version;
  std::string status = "ok";
  std::string message;
  std::optional<double> error;

  [[nodiscard]] bool has_failed() const { return status != "ok" && status != abandoned; }
};

struct MeasuredTrial {
  Trial trial;
  std::optional<Measurement> measurement;
};

struct Run {
  std::string id;
  std::string started;  // UTC, in ISO 8601.
  std::string tilesmith_version;
};

// With a random id, starting now.
Run new_run();

struct Winner {
  Problem problem;
  Target target;
  Trial trial;
  Measurement measurement;  // Without seconds, if it comes from a schedule file.
  std::string run;

  [[nodiscard]] double gflops() const { return timed_flops(problem) / measurement.seconds / 1e9; }
};

// The rows whose problem and target no winner has.
template <class Row>
std::vector<Row> not_covered_by(const std::vector<Winner>& winners, std::vector<Row> rows) {
  std::set<std::pair<Target, Identity>> covered;
  for (const Winner& winner : winners) covered.emplace(winner.target, identity_of(winner.problem));
  std::erase_if(rows, [&](const Row& row) { return covered.contains({row.target, identity_of(row.problem)}); });
  return rows;
}

// As this build would compile it.
inline Trial new_trial(const Algorithm& algorithm, const Schedule& schedule, bool is_generic) {
  return {schedule, is_generic, algorithm.version, std::string(halide_version())};
}

// Whether this build would compile the trial's schedule to other code than was verified and timed.
inline bool is_stale(const Problem& problem, const Trial& trial) {
  const Algorithm* algorithm = find_algorithm(problem.key, trial.schedule.word);
  return algorithm == nullptr || algorithm->version != trial.algorithm_version ||
         trial.halide_version != halide_version();
}

}  // namespace tilesmith
