#include "tuner/search/search.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tilesmith {
namespace {

constexpr size_t opening_seeds = 8;
constexpr size_t parents = 3;
// An algorithm gets one trial unless its estimate is this many times the best.
constexpr double hopeless = 2;

}  // namespace

Search::Search(std::vector<Space> spaces) : spaces_(std::move(spaces)) {
  for (const Space& space : spaces_) std::ranges::move(space.seeds(), std::back_inserter(seeds_));
  std::ranges::stable_sort(seeds_, {}, &Candidate::estimate);
}

void Search::note_tried(const Schedule& schedule) {
  if (!tried_.insert(schedule).second) return;
  for (const Line::Pair& pair : schedule.pairs) ++uses_[{schedule.word, pair}];
}

bool Search::record(const Schedule& schedule, std::optional<double> time) {
  for (const Space& space : spaces_) {
    const auto estimate = space.estimate(schedule);
    if (!estimate) continue;
    note_tried(schedule);
    if (time) results_.emplace(*time, Result{{schedule, *estimate}, &space});
    return true;
  }
  return false;
}

void Search::start_from(const Schedule& model) {
  const auto best =
      std::ranges::find(seeds_, model.word, [](const Candidate& seed) { return seed.schedule.word; });
  if (best == seeds_.end()) return;
  for (const Space& space : spaces_) {
    if (space.algorithm().name == model.word) start_ = space.most_like(model, best->schedule);
  }
}

// A handicap that grows with the trials already spent on the knob values that the parent does not have.
double Search::staleness(const Schedule& schedule, const Schedule& parent) const {
  double handicap = 1;
  for (const Line::Pair& pair : schedule.pairs) {
    const auto uses = uses_.find({schedule.word, pair});
    if (uses != uses_.end() && std::ranges::count(parent.pairs, pair) == 0)
      handicap *= 1 + 0.025 * std::min(uses->second, 4);
  }
  return handicap;
}

std::optional<Schedule> Search::best_seed() const {
  const Candidate* best = nullptr;
  double best_score = std::numeric_limits<double>::infinity();
  for (const Candidate& seed : seeds_) {
    const bool is_new_algorithm = std::ranges::count(tried_, seed.schedule.word, &Schedule::word) == 0;
    const double score =
        seed.estimate * std::pow(staleness(seed.schedule), 0.25) / (is_new_algorithm ? hopeless : 1);
    if (score < best_score && !tried_.contains(seed.schedule))
      std::tie(best, best_score) = std::pair(&seed, score);
  }
  return best == nullptr ? std::nullopt : std::optional(best->schedule);
}

std::optional<Schedule> Search::best_neighbour() const {
  std::optional<Schedule> best;
  double best_score = std::numeric_limits<double>::infinity();
  size_t used = 0;
  for (const auto& [time, parent] : results_) {
    if (used++ >= parents && best) break;
    for (Candidate& next : parent.space->neighbours(parent.candidate.schedule)) {
      // The estimate is rough, so only half of the change that it predicts is believed.
      const double score = time * std::sqrt(next.estimate / parent.candidate.estimate) *
                           staleness(next.schedule, parent.candidate.schedule);
      if (score < best_score && !tried_.contains(next.schedule)) {
        best = std::move(next.schedule);
        best_score = score;
      }
    }
  }
  return best;
}

std::optional<Schedule> Search::propose() {
  // A large problem may have time for one trial, which must go to the likeliest algorithm.
  const bool is_starts_turn =
      start_ && !tried_.contains(*start_) && (!tried_.empty() || start_->word == seeds_.front().schedule.word);
  std::optional<Schedule> next = is_starts_turn ? start_ : std::nullopt;
  if (!next && tried_.size() < opening_seeds) next = best_seed();
  if (!next) next = best_neighbour();
  if (!next) next = best_seed();
  if (next) note_tried(*next);
  return next;
}

std::vector<Schedule> Search::propose(size_t most) {
  std::vector<Schedule> schedules;
  for (std::optional<Schedule> next; schedules.size() < most && (next = propose());) schedules.push_back(*next);
  return schedules;
}

std::vector<Schedule> Search::fastest(size_t count) const {
  std::vector<Schedule> schedules;
  for (const auto& [time, result] : results_) {
    if (schedules.size() == count) break;
    schedules.push_back(result.candidate.schedule);
  }
  return schedules;
}

}  // namespace tilesmith
