#pragma once

#include <map>
#include <set>

#include "tuner/search/space.h"

namespace tilesmith {

// Proposes schedules: first a varied few that the estimate likes, then neighbours of the fastest so far.
class Search {
 public:
  explicit Search(std::vector<Space> spaces);

  // `time` is relative to any fixed kernel's; a failed schedule has none. False for a schedule from
  // elsewhere, which is ignored.
  bool record(const Schedule& schedule, std::optional<double> time);
  // Has the next proposal be the schedule that is most like `model`, or the one after if another algorithm
  // looks better.
  void start_from(const Schedule& model);
  // Never the same schedule twice, nor one that was recorded. Nothing when none is left.
  std::optional<Schedule> propose();
  std::vector<Schedule> propose(size_t most);
  [[nodiscard]] bool is_empty() const { return seeds_.empty(); }
  [[nodiscard]] std::vector<Schedule> fastest(size_t count) const;

 private:
  struct Result {
    Candidate candidate;
    const Space* space;
  };

  void note_tried(const Schedule& schedule);
  [[nodiscard]] double staleness(const Schedule& schedule, const Schedule& parent = {}) const;
  [[nodiscard]] std::optional<Schedule> best_seed() const;
  [[nodiscard]] std::optional<Schedule> best_neighbour() const;

  std::vector<Space> spaces_;
  std::vector<Candidate> seeds_;
  std::optional<Schedule> start_;
  std::multimap<double, Result> results_;  // By time.
  std::set<Schedule> tried_;
  std::map<std::pair<std::string, Line::Pair>, int> uses_;  // Of each algorithm's knob values.
};

}  // namespace tilesmith
