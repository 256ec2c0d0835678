#pragma once

#include <map>

#include "tuner/measure/measurer.h"
#include "tuner/measure/trial.h"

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

struct ContestRules {
  int threads = 1;
  int64_t memory_limit = 0;
  Cache cache = default_cache;
  bool abandons_losers = false;
  // Runs a race while nothing else does.
  std::function<void(const std::function<void()>&)> quietly = [](const auto& race) { race(); };
};

// Verifies one problem's candidates and times them against its generic kernel, here or in a kit. A candidate's
// failure is noted in its trial. Whatever is timed may throw MachineBusy.
class Contest {
 public:
  Contest(const fs::path& worker, const Problem& problem, ContestRules rules, Entrant generic);

  // The generic kernel's seconds a call. It comes before any other timing.
  double time_generic();
  // For a CPU.
  Roofline time_roofline(Isa isa);
  // Computes the references too, so it suits a time when the machine need not be quiet. Throws KernelFailure.
  void verify_generic();
  // Gives its score, unless it fails: its time over the generic kernel's, as its race with the leader implies.
  // Other load on a machine slows similar kernels alike, so scores compare better than the recorded ratios do.
  std::optional<double> measure(Entrant& entrant);
  [[nodiscard]] double best_score() const { return best_score_; }
  // Verifies it as a winner, without timing it.
  bool passes(Entrant& entrant);
  // An earlier run's fastest leads, if it still passes.
  void go_on_from(Entrant& leader, double score);

  [[nodiscard]] bool is_machine_busy() const { return measurer_.is_machine_busy(); }

  // The least time that a final of this many entrants takes.
  [[nodiscard]] double final_seconds(size_t entrants) const;
  // Races for about `seconds`. Unless `generic_may_win`, it wins only where no entrant passes. Throws
  // KernelFailure if the generic kernel fails.
  Final hold_final(std::vector<Entrant> entrants, double seconds, bool generic_may_win = true);

 private:
  [[nodiscard]] bool is_parallel() const { return rules_.threads > 1 || is_on_gpu(problem_.key); }
  void verify(Entrant& entrant);
  void confirm(Entrant& winner);
  std::vector<Samples> race(const std::vector<Loadable>& kernels, int rounds);
  [[nodiscard]] Measurement summarize(const Samples& samples, const Samples& generic) const;
  // For each kernel in a round.
  [[nodiscard]] double turn_seconds() const;

  Problem problem_;
  ContestRules rules_;
  Measurer measurer_;
  Entrant generic_;
  std::map<std::string, double> errors_;  // Of the kernels that have passed, by their paths.
  double generic_seconds_ = 0;
  double verifying_seconds_ = 0;
  std::optional<Loadable> leader_;
  double best_score_ = std::numeric_limits<double>::infinity();
};

// Runs `step` unless the trial has failed, and notes a KernelFailure in the trial.
void attempt(MeasuredTrial& result, const std::function<void()>& step);

}  // namespace tilesmith
