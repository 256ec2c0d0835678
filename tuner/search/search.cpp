#include "tuner/search/search.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tilesmith {
namespace {

// Replaying chose these, though it is nearly indifferent within a factor of two.
constexpr double trust = 0.4;    // In the estimates' differences.
constexpr double favour = 0.04;  // What a knob value is expected to gain if all the precedents have it.
constexpr double reach = 3;      // The distance at which a precedent's weight has fallen by e.
constexpr double near = 2.6;     // A precedent within this distance is tried at once.
constexpr double generic_distance = 6;
constexpr double noise = 0.03;
constexpr double patience =
    24;                        // The trials after which optimism has grown from one standard deviation to 1.4.
constexpr double worst = 1.5;  // How badly a schedule loses beyond this says little of the others.
constexpr int climbs = 2;
constexpr size_t parents = 3;
constexpr size_t listed_seeds = 40;  // Of each algorithm.
constexpr size_t remembered = 32;    // The surrogate learns from this many of the fastest, and of the latest.

}  // namespace

Search::Search(std::vector<Space> spaces) : spaces_(std::move(spaces)) {
  for (const Space& space : spaces_) {
    for (Candidate& seed : space.seeds()) seeds_.push_back(option_of(space, std::move(seed)));
  }
  std::ranges::stable_sort(seeds_, {}, &Option::expected);
}

Search::Option Search::option_of(const Space& space, Candidate candidate) const {
  double expected = trust * std::log(candidate.estimate);
  for (const Line::Pair& knob : candidate.schedule.pairs) {
    if (const auto found = favour_.find({candidate.schedule.word, knob}); found != favour_.end())
      expected -= found->second;
  }
  return {std::move(candidate.schedule), &space, expected};
}

std::optional<Search::Option> Search::option_of(const Schedule& schedule) const {
  for (const Space& space : spaces_) {
    if (const auto estimate = space.estimate(schedule)) return option_of(space, {schedule, *estimate});
  }
  return std::nullopt;
}

bool Search::record(const Schedule& schedule, std::optional<double> time) {
  const auto option = option_of(schedule);
  if (!option) return false;
  tried_.insert(schedule);
  std::erase_if(pending_, [&](const Option& pending) { return pending.schedule == schedule; });
  recorded_.emplace_back(*option, time);
  if (time) results_.emplace(*time, *option);
  return true;
}

std::optional<Schedule> Search::most_like(const Schedule& model) const {
  const auto best =
      std::ranges::find(seeds_, model.word, [](const Option& seed) { return seed.schedule.word; });
  return best == seeds_.end() ? std::nullopt : std::optional(best->space->most_like(model, best->schedule));
}

bool Search::may_pass_peak() const {
  return std::ranges::any_of(spaces_, [](const Space& space) { return space.may_pass_peak(); });
}

void Search::start_from(const Schedule& generic, const std::vector<Precedent>& precedents) {
  std::vector<std::pair<Schedule, double>> adapted;
  double all = 0;
  for (const auto& [schedule, distance] : precedents) {
    const auto own = most_like(schedule);
    if (!own) continue;
    all += adapted.emplace_back(*own, std::exp(-distance / reach)).second;
    if (distance <= near && openers_.size() < 2) openers_.push_back(*own);
  }
  const auto own = most_like(generic);
  if (own) all += adapted.emplace_back(*own, std::exp(-generic_distance / reach)).second;
  if (own && own->word == seeds_.front().schedule.word) openers_.push_back(*own);
  for (const auto& [schedule, weight] : adapted) {
    const Space& space = *option_of(schedule)->space;
    for (size_t i = 0; i < schedule.pairs.size(); ++i) {
      if (space.knobs()[i].values.size() > 1)
        favour_[{schedule.word, schedule.pairs[i]}] += favour * weight / all;
    }
  }
  for (const auto& [schedule, weight] : adapted) starts_.push_back(*option_of(schedule));

  for (Option& seed : seeds_) seed = *option_of(seed.schedule);
  std::ranges::stable_sort(seeds_, {}, &Option::expected);
}

std::vector<Search::Option> Search::untried_neighbours(const Option& option) const {
  std::vector<Option> options;
  for (Candidate& next : option.space->neighbours(option.schedule)) {
    if (!tried_.contains(next.schedule)) options.push_back(option_of(*option.space, std::move(next)));
  }
  return options;
}

std::vector<Search::Option> Search::shortlist() const {
  std::vector<Option> options;
  size_t used = 0;
  for (const auto& [time, parent] : results_) {
    if (used++ >= parents && !options.empty()) break;
    std::ranges::move(untried_neighbours(parent), std::back_inserter(options));
  }
  std::ranges::copy_if(starts_, std::back_inserter(options),
                       [&](const Option& start) { return !tried_.contains(start.schedule); });
  std::map<const Space*, size_t> listed;
  for (const Option& seed : seeds_) {
    if (listed[seed.space] == listed_seeds || tried_.contains(seed.schedule)) continue;
    ++listed[seed.space];
    options.push_back(seed);
  }
  return options;
}

Surrogate Search::surrogate() const {
  Surrogate surrogate(noise);
  const double best = results_.empty() ? 1 : results_.begin()->first;
  const double fast = results_.size() > remembered ? std::next(results_.begin(), remembered)->first : HUGE_VAL;
  std::set<const Space*> seen;
  for (size_t i = 0; i < recorded_.size(); ++i) {
    const auto& [option, time] = recorded_[i];
    if (seen.insert(option.space).second || time.value_or(HUGE_VAL) < fast ||
        i + remembered >= recorded_.size())
      surrogate.learn({*option.space, option.schedule},
                      std::log(std::min(time.value_or(HUGE_VAL), worst * best)) - option.expected);
  }
  for (const Option& option : std::span(pending_).last(std::min(pending_.size(), remembered)))
    surrogate.learn({*option.space, option.schedule}, std::nullopt);
  return surrogate;
}

std::optional<Search::Option> Search::most_promising() const {
  for (const Schedule& opener : openers_) {
    if (!tried_.contains(opener)) return option_of(opener);
  }
  const Surrogate known = surrogate();
  // A longer search looks further afield.
  const double deviations = std::sqrt(1 + static_cast<double>(tried_.size()) / patience);
  std::optional<Option> best;
  double best_hope = HUGE_VAL;
  const auto consider = [&](std::vector<Option> options) {
    for (Option& option : options) {
      const auto [mean, deviation] = known.guess({*option.space, option.schedule});
      const double hope = option.expected + mean - deviations * deviation;
      if (hope < best_hope) std::tie(best, best_hope) = std::pair(std::move(option), hope);
    }
  };
  consider(shortlist());
  for (int climb = 0; best && climb < climbs; ++climb) consider(untried_neighbours(*best));
  return best;
}

std::optional<Schedule> Search::propose() {
  const std::optional<Option> next = most_promising();
  if (!next) return std::nullopt;
  tried_.insert(next->schedule);
  return pending_.emplace_back(*next).schedule;
}

std::vector<Schedule> Search::propose(size_t most) {
  std::vector<Schedule> schedules;
  for (std::optional<Schedule> next; schedules.size() < most && (next = propose());) schedules.push_back(*next);
  return schedules;
}

std::vector<Schedule> Search::fastest(size_t count, double within) const {
  std::vector<Schedule> schedules;
  for (const auto& [time, result] : results_) {
    if (schedules.size() == count || time > within * results_.begin()->first) break;
    schedules.push_back(result.schedule);
  }
  return schedules;
}

}  // namespace tilesmith
