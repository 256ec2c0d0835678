#pragma once

#include <limits>

#include "generators/ops/algorithm.h"

namespace tilesmith {

struct Candidate {
  Schedule schedule;
  double estimate = 0;
};

// What the user allows a kernel to be.
struct SearchLimits {
  std::string algorithm;  // Empty: any.
  double weight_growth = std::numeric_limits<double>::infinity();
  std::optional<Schedule> packer;  // The weights must be laid out as it packs them.

  [[nodiscard]] bool admit_weights(const Key& key, const Schedule& schedule) const {
    return fits_growth(key, schedule, weight_growth) &&
           (!packer || weight_layout(key, schedule).name == weight_layout(key, *packer).name);
  }
};

// One algorithm's schedules for one problem.
class Space {
 public:
  Space(const Algorithm& algorithm, const Problem& problem, const Machine& machine, SearchLimits limits)
      : algorithm_(&algorithm), problem_(problem), machine_(machine), limits_(std::move(limits)) {
    machine_.real_bytes = real_bytes(problem.key);
    machine_.accuracy = problem.accuracy;
    knobs_ = algorithm.knobs(problem.key, machine_);
  }

  [[nodiscard]] const Algorithm& algorithm() const { return *algorithm_; }
  [[nodiscard]] const std::vector<Knob>& knobs() const { return knobs_; }

  // The peak is that of instructions that take one term.
  [[nodiscard]] bool may_pass_peak() const {
    return algorithm_->may_pass_peak() || std::ranges::count(knobs_, "kr", &Knob::name) != 0;
  }

  // Nothing if the schedule is not one of this space's.
  [[nodiscard]] std::optional<double> estimate(const Schedule& schedule) const;
  // For each combination of the major knobs, the schedule that the estimate likes best. The best comes first.
  [[nodiscard]] std::vector<Candidate> seeds() const;
  // `seed`, with the legal knob values that are nearest to `model`'s.
  [[nodiscard]] Schedule most_like(const Schedule& model, Schedule seed) const;
  // The schedules that differ from `schedule` in one knob.
  [[nodiscard]] std::vector<Candidate> neighbours(const Schedule& schedule) const;

 private:
  // One for each combination of the major knobs.
  [[nodiscard]] std::vector<Schedule> starts() const;
  // For a schedule whose knob values are legal.
  [[nodiscard]] std::optional<double> cycles(const Schedule& schedule) const;
  [[nodiscard]] std::vector<Candidate> variations(Schedule schedule, const Knob& knob) const;

  const Algorithm* algorithm_;
  Problem problem_;
  Machine machine_;
  SearchLimits limits_;
  std::vector<Knob> knobs_;
};

// The spaces of the algorithms that accept the problem and are accurate enough for it.
std::vector<Space> spaces_for(const Problem& problem, const Machine& machine, const SearchLimits& limits = {});

}  // namespace tilesmith
