#pragma once

#include <map>
#include <set>

#include "tuner/search/surrogate.h"

namespace tilesmith {

// What won another problem.
struct Precedent {
  Schedule schedule;
  double distance = 0;  // Between the problems.
};

// Proposes the schedule that may well be the fastest, going by its algorithm's estimate, by the knob values
// that won similar problems, and by the trials so far.
class Search {
 public:
  explicit Search(std::vector<Space> spaces);
  Search(Search&&) = default;  // A copy would point into this one's spaces.

  // `time` is relative to any fixed kernel's; a failed schedule has none. False for a schedule from
  // elsewhere, which is ignored.
  bool record(const Schedule& schedule, std::optional<double> time);
  // Before anything is recorded. The nearest precedents come first.
  void start_from(const Schedule& generic, const std::vector<Precedent>& precedents = {});
  // Nothing if the model's algorithm has no schedule here.
  [[nodiscard]] std::optional<Schedule> most_like(const Schedule& model) const;
  // Never the same schedule twice, nor one that was recorded. Nothing when none is left.
  std::optional<Schedule> propose();
  std::vector<Schedule> propose(size_t most);
  [[nodiscard]] bool is_empty() const { return seeds_.empty(); }
  [[nodiscard]] bool may_pass_peak() const;
  // Those that take at most `within` times as long as the very fastest.
  [[nodiscard]] std::vector<Schedule> fastest(size_t count,
                                              double within = std::numeric_limits<double>::infinity()) const;

 private:
  struct Option {
    Schedule schedule;
    const Space* space;
    double expected;  // The logarithm of its time before any trial, but for a constant.
  };

  [[nodiscard]] Option option_of(const Space& space, Candidate candidate) const;
  [[nodiscard]] std::optional<Option> option_of(const Schedule& schedule) const;
  [[nodiscard]] std::vector<Option> untried_neighbours(const Option& option) const;
  [[nodiscard]] std::vector<Option> shortlist() const;
  [[nodiscard]] Surrogate surrogate() const;
  [[nodiscard]] std::optional<Option> most_promising() const;

  std::vector<Space> spaces_;
  std::vector<Option> seeds_;  // From the best expected.
  std::vector<Option> starts_;
  std::vector<Schedule> openers_;
  std::map<std::pair<std::string, Line::Pair>, double> favour_;     // Of each algorithm's knob values.
  std::multimap<double, Option> results_;                           // By time.
  std::vector<std::pair<Option, std::optional<double>>> recorded_;  // In order.
  std::vector<Option> pending_;
  std::set<Schedule> tried_;
};

}  // namespace tilesmith
