#pragma once

#include "generators/algorithm.h"

namespace tilesmith {

struct Candidate {
  Schedule schedule;
  double estimate = 0;
};

// One algorithm's schedules for one problem.
class Space {
 public:
  Space(const Algorithm& algorithm, const Key& key, const Machine& machine)
      : algorithm_(&algorithm), key_(key), machine_(machine), knobs_(algorithm.knobs(key, machine)) {}

  [[nodiscard]] const Algorithm& algorithm() const { return *algorithm_; }
  [[nodiscard]] const std::vector<Knob>& knobs() const { return knobs_; }

  // Nothing if the schedule is not one of this space's.
  [[nodiscard]] std::optional<double> estimate(const Schedule& schedule) const;
  // For each combination of the major knobs, the schedule that the estimate likes best. The best comes first.
  [[nodiscard]] std::vector<Candidate> seeds() const;
  // `seed`, with those of `model`'s knob values that are legal here.
  [[nodiscard]] Schedule most_like(const Schedule& model, Schedule seed) const;
  // The schedules that differ from `schedule` in one knob.
  [[nodiscard]] std::vector<Candidate> neighbours(const Schedule& schedule) const;

 private:
  [[nodiscard]] std::vector<Candidate> variations(Schedule schedule, const Knob& knob) const;

  const Algorithm* algorithm_;
  Key key_;
  Machine machine_;
  std::vector<Knob> knobs_;
};

// The spaces of the algorithms that accept the problem and are accurate enough for it.
std::vector<Space> spaces_for(const Problem& problem, const Machine& machine,
                              std::string_view only_algorithm = {});

}  // namespace tilesmith
