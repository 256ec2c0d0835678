#include "tuner/search/space.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "tuner/verify/test_case.h"

namespace tilesmith {
namespace {

std::optional<double> number_in(const std::string& value) {
  return !value.empty() && std::ranges::all_of(value, isdigit)
             ? std::optional(std::strtod(value.c_str(), nullptr))
             : std::nullopt;
}

std::string nearest_value(const Knob& knob, const std::string& wanted, const std::string& otherwise) {
  if (const auto same = std::ranges::find(knob.values, wanted); same != knob.values.end()) return *same;
  const auto number = number_in(wanted);
  if (!number || !number_in(knob.values[0])) return otherwise;
  return *std::ranges::min_element(knob.values, {}, [&](const std::string& value) {
    return std::abs(number_in(value).value_or(0) - *number);
  });
}

}  // namespace

std::optional<double> Space::cycles(const Schedule& schedule) const {
  const Key& key = problem_.key;
  if (!limits_.admit_weights(key, schedule)) return std::nullopt;
  const auto estimate = algorithm_->estimate(key, machine_, schedule);
  if (!estimate || algorithm_->likely_error == nullptr) return estimate;
  // The guess is rough, so a schedule near the limit is only put off.
  const double risk = algorithm_->likely_error(key, schedule) / promised_error(problem_);
  return risk > 0.85 ? std::nullopt : std::optional(*estimate * (1 + std::max(risk - 0.7, 0.0) / 2));
}

std::optional<double> Space::estimate(const Schedule& schedule) const {
  const auto is_legal = [](const Knob& knob, const Line::Pair& pair) {
    return knob.name == pair.name && std::ranges::count(knob.values, pair.value) != 0;
  };
  if (schedule.word != algorithm_->name || !std::ranges::equal(knobs_, schedule.pairs, is_legal))
    return std::nullopt;
  return cycles(schedule);
}

std::vector<Candidate> Space::variations(Schedule schedule, const Knob& knob) const {
  std::vector<Candidate> candidates;
  for (const std::string& value : knob.values) {
    schedule.set(knob.name, value);
    if (const auto estimate = cycles(schedule)) candidates.push_back({schedule, *estimate});
  }
  return candidates;
}

std::vector<Schedule> Space::starts() const {
  std::vector<Schedule> starts{{.word = std::string(algorithm_->name)}};
  for (const Knob& knob : knobs_) {
    std::vector<Schedule> longer;
    // A layout may take several knobs' values together, which no single step would reach.
    const std::string* packers =
        limits_.packer && limits_.packer->word == algorithm_->name ? limits_.packer->find(knob.name) : nullptr;
    const std::vector first{packers == nullptr ? knob.values[0]
                                               : nearest_value(knob, *packers, knob.values[0])};
    for (const std::string& value : knob.is_major ? knob.values : first) {
      for (const Schedule& start : starts) longer.emplace_back(start).set(knob.name, value);
    }
    starts = std::move(longer);
  }
  return starts;
}

std::vector<Candidate> Space::seeds() const {
  std::vector<Candidate> seeds;
  constexpr double unknown = std::numeric_limits<double>::infinity();
  for (const Schedule& start : starts()) {
    Candidate best{start, cycles(start).value_or(unknown)};
    for (double before = 0; std::exchange(before, best.estimate) != best.estimate;) {
      for (const Knob& knob : knobs_) {
        if (knob.is_major) continue;
        for (Candidate& other : variations(best.schedule, knob)) {
          if (other.estimate < best.estimate) best = std::move(other);
        }
      }
    }
    if (best.estimate != unknown) seeds.push_back(std::move(best));
  }
  std::ranges::stable_sort(seeds, {}, &Candidate::estimate);
  return seeds;
}

Schedule Space::most_like(const Schedule& model, Schedule seed) const {
  Schedule all_at_once = seed;
  for (const Knob& knob : knobs_) {
    if (const std::string* value = model.find(knob.name))
      all_at_once.set(knob.name, nearest_value(knob, *value, *seed.find(knob.name)));
  }
  if (estimate(all_at_once)) return all_at_once;
  for (const auto& [name, value] : all_at_once.pairs) {
    Schedule closer = seed;
    closer.set(name, value);
    if (estimate(closer)) seed = std::move(closer);
  }
  return seed;
}

std::vector<Candidate> Space::neighbours(const Schedule& schedule) const {
  std::vector<Candidate> all;
  for (const Knob& knob : knobs_) std::ranges::move(variations(schedule, knob), std::back_inserter(all));
  std::erase_if(all, [&](const Candidate& candidate) { return candidate.schedule == schedule; });
  return all;
}

std::vector<Space> spaces_for(const Problem& problem, const Machine& machine, const SearchLimits& limits) {
  std::vector<Space> spaces;
  for (const Algorithm* algorithm : algorithms_for(problem.key)) {
    if (algorithm->accuracy > problem.accuracy ||
        (!limits.algorithm.empty() && algorithm->name != limits.algorithm))
      continue;
    Space space(*algorithm, problem, machine, limits);
    if (!space.knobs().empty()) spaces.push_back(std::move(space));
  }
  return spaces;
}

}  // namespace tilesmith
