// Interleaved timing. A machine's speed drifts, so only times from one race may be compared.
#pragma once

#include <functional>
#include <vector>

#include "runtime/problem/key.h"
#include "tuner/system/clock.h"

namespace tilesmith {

// Seconds a call, one sample for each round.
using Samples = std::vector<double>;

// The seconds that `work` takes.
using Stopwatch = double (*)(const std::function<void()>& work);
double cpu_stopwatch(const std::function<void()>& work);
// Between two CUDA events on the default stream.
double gpu_stopwatch(const std::function<void()>& work);

inline Stopwatch stopwatch_for(const Key& key) { return is_on_gpu(key) ? gpu_stopwatch : cpu_stopwatch; }

struct RaceRules {
  Stopwatch stopwatch = cpu_stopwatch;
  std::function<void(const std::function<void()>& call)> before_turn = [](const auto&) {};
  // If given, each call is timed alone, after this has emptied caches for that contestant.
  std::function<void(size_t contestant)> chill;
};

// In each round, each contestant runs once to warm the caches, and then for about a millisecond against the
// clock.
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
