// One problem's contestants, each with a result that is known to be right.
#pragma once

#include "bench/race.h"
#include "tuner/measure/timing.h"
#include "tuner/verify/placement.h"

namespace tilesmith::bench {

inline constexpr const char* our_name = "tilesmith";
inline constexpr const char* peak_name = "peak";

// Waits for the other libraries' threads to stop spinning before each turn. Cold, it also empties every cache.
RaceRules rules_for(const Key& key, int threads, Cache cache);

class Heat {
 public:
  // Ours comes first. Throws WrongResult if it is wrong, or every way of a peer. Other wrong ways are left out.
  Heat(const Race& race, const Problem& problem);
  Heat(const Heat&) = delete;
  Heat& operator=(const Heat&) = delete;
  ~Heat() = default;

  struct Entry {
    std::string name;
    size_t way;
    std::function<void()> run;
    double error;
  };
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] const Job& job() const { return job_; }
  // What it took to create our plan.
  [[nodiscard]] double setup_seconds() const { return setup_seconds_; }
  [[nodiscard]] std::vector<Samples> time(int rounds, Cache cache) const;

 private:
  void drop_slow_ways();

  TimedCase timed_;
  Job job_;
  std::vector<Entry> entries_;
  double setup_seconds_ = 0;
};

}  // namespace tilesmith::bench
