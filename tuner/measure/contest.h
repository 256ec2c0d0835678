#pragma once

#include "tuner/database/records.h"
#include "tuner/measure/measurer.h"

namespace tilesmith {

struct Entrant {
  MeasuredTrial result;
  Loadable loadable;
};

// The finalists, with the generic kernel first. Those that failed have no measurement.
struct Final {
  std::vector<MeasuredTrial> results;
  size_t winner = 0;

  [[nodiscard]] std::string verdict() const;
};

inline constexpr size_t finalists = 5;

// Verifies one problem's candidates and times them against its generic kernel, here or in a kit. A candidate's
// failure is noted in its trial.
class Contest {
 public:
  Contest(const fs::path& worker, const Problem& problem, int threads, int64_t memory_limit, Cache cache,
          Entrant generic)
      : cache_(cache_for(problem.key, cache)),
        measurer_(worker, problem, threads, memory_limit, cache_),
        generic_(std::move(generic)) {}

  // The generic kernel's seconds a call. It comes first.
  double time_generic();
  void measure(Entrant& entrant);
  // The least time so far, over the generic kernel's.
  [[nodiscard]] double best_ratio() const { return best_ratio_; }
  void note_ratio(double ratio) { best_ratio_ = std::min(best_ratio_, ratio); }

  // How long a final takes for each of its rounds.
  [[nodiscard]] double round_seconds() const { return (finalists + 1) * race_seconds(generic_seconds_); }
  // Unless `generic_may_win`, it wins only where no entrant passes. Throws KernelFailure if nothing passes.
  Final hold_final(std::vector<Entrant> entrants, int rounds, bool generic_may_win = true);

 private:
  void verify(Entrant& entrant);
  [[nodiscard]] Measurement summarize(const Samples& samples, const Samples& generic) const;

  Cache cache_;
  Measurer measurer_;
  Entrant generic_;
  double generic_seconds_ = 0;
  double best_ratio_ = 1;
};

// Runs `step` unless the trial has failed, and notes a KernelFailure in the trial.
void attempt(MeasuredTrial& result, const std::function<void()>& step);

}  // namespace tilesmith
