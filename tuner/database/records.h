// The database's rows as values.
#pragma once

#include "generators/algorithm.h"
#include "tuner/measure/cache.h"
#include "tuner/system/target.h"

namespace tilesmith {

struct Measurement {
  double seconds = 0;
  double ratio = 1;  // Its time over the generic kernel's, in the same race.
  double spread = 0;
  Cache cache = Cache::warm;
};

struct Trial {
  Schedule schedule;
  bool is_generic = false;
  int algorithm_version = 0;
  std::string halide_version;
  std::string status = "ok";
  std::string message;
  std::optional<double> error;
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
  Measurement measurement;

  [[nodiscard]] double gflops() const { return flops_of(problem.key) / measurement.seconds / 1e9; }
};

// Whether this build would compile the trial's schedule to other code than was verified and timed.
inline bool is_stale(const Problem& problem, const Trial& trial) {
  const Algorithm* algorithm = find_algorithm(problem.key, trial.schedule.word);
  return algorithm == nullptr || algorithm->version != trial.algorithm_version ||
         trial.halide_version != halide_version();
}

}  // namespace tilesmith
