// Interleaved timing. A machine's speed drifts, so only times from one race may be compared.
#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <vector>

#include "runtime/problem/key.h"
#include "tuner/system/clock.h"

namespace tilesmith {

// Seconds a call, one sample for each round.
using Samples = std::vector<double>;

// The seconds that `work` takes. Nothing if other work on the machine disturbed it.
using Stopwatch = std::function<std::optional<double>(const std::function<void()>& work)>;

double wall_seconds(const std::function<void()>& work);
// Between two CUDA events on the default stream.
double gpu_seconds(const std::function<void()>& work);

inline Stopwatch stopwatch_for(const Key& key, const Stopwatch& on_cpu = wall_seconds) {
  return is_on_gpu(key) ? gpu_seconds : on_cpu;
}

// A race could not be timed.
class MachineBusy : public std::runtime_error {
 public:
  MachineBusy()
      : std::runtime_error(
            "could not be measured, since the machine is too busy: other work kept taking the threads' CPUs") {}
};

// How long a race goes on repeating disturbed samples before it has the few rounds that it needs.
inline constexpr double most_wasted_seconds = 3;

inline constexpr double usual_sample_seconds = 1e-3;

struct RaceRules {
  Stopwatch stopwatch = wall_seconds;
  std::function<void(const std::function<void()>& call)> before_turn = [](const auto&) {};
  // If given, each call is timed alone, after this has emptied caches for that contestant.
  std::function<void(size_t contestant)> chill;
  double sample_seconds = usual_sample_seconds;
};

// In each round, each contestant runs once to warm the caches, and then for about `sample_seconds` against the
// clock. A disturbed sample is taken again. If that wastes much time, it gives fewer rounds, or throws
// MachineBusy.
std::vector<Samples> race(const std::vector<std::function<void()>>& contestants, int rounds,
                          const RaceRules& rules);

// About how long race() takes for each contestant and round.
double race_seconds(double seconds_per_call);

double median(Samples samples);
// The median of the rounds' ratios.
double median_ratio(Samples numerators, const Samples& denominators);
// The interquartile range over the median.
double spread(Samples samples);

}  // namespace tilesmith
