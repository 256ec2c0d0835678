// The database's rows as values.
#pragma once

#include <set>

#include "tuner/compile/staleness.h"
#include "tuner/measure/sizes.h"
#include "tuner/measure/trial.h"
#include "tuner/system/target.h"

namespace tilesmith {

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

inline std::string check_of(const Winner& winner) {
  return trial_id(winner.problem, winner.target, winner.trial).substr(0, check_digits);
}

inline bool is_stale(const Winner& winner) { return is_stale(winner.problem, winner.target, winner.trial); }

// The rows whose problem and target no winner has.
template <class Row>
std::vector<Row> not_covered_by(const std::vector<Winner>& winners, std::vector<Row> rows) {
  std::set<std::pair<Target, Identity>> covered;
  for (const Winner& winner : winners) covered.emplace(winner.target, identity_of(winner.problem));
  std::erase_if(rows, [&](const Row& row) { return covered.contains({row.target, identity_of(row.problem)}); });
  return rows;
}

}  // namespace tilesmith
