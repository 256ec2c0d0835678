// Threads to time kernels on, and a stopwatch that notices when something else takes their CPUs.
#pragma once

#include "runtime/team.h"
#include "tuner/measure/timing.h"

namespace tilesmith {

// Its helpers keep their CPUs busy, so it must not outlive a race.
class TimedTeam {
 public:
  explicit TimedTeam(int threads);
  TimedTeam(const TimedTeam&) = delete;
  TimedTeam& operator=(const TimedTeam&) = delete;
  ~TimedTeam();

  [[nodiscard]] ThreadPool pool() { return team_.pool(); }

  // Work on one thread is timed by that thread's own clock, which stops while it waits for a CPU. Work on
  // several has no such clock, so it gets no time if any of them had to wait.
  [[nodiscard]] Stopwatch stopwatch();

  // Whether the threads have lost much of their time so far.
  [[nodiscard]] bool has_seen_busy_machine() const;

 private:
  std::optional<double> time(const std::function<void()>& work);

  cpu_set_t allowed_{};
  bool has_cpu_for_each_;
  Team team_;
  std::vector<clockid_t> clocks_;  // The calling thread's comes first.
  double all_seconds_ = 0;
  double lost_seconds_ = 0;
};

}  // namespace tilesmith
