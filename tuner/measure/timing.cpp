#include "tuner/measure/timing.h"

#include <algorithm>

namespace tilesmith {
namespace {

constexpr double sample_seconds = 1e-3;
constexpr double cache_memory_seconds = 0.1;  // A longer call gains nothing from what the one before it left.

double time_calls(const std::function<void()>& call, int64_t calls) {
  const Clock::time_point start = Clock::now();
  for (int64_t i = 0; i < calls; ++i) call();
  return seconds_since(start) / static_cast<double>(calls);
}

double sample(const std::function<void()>& call, int64_t& calls) {
  if (const double cold = time_calls(call, 1); cold > cache_memory_seconds) return cold;
  double seconds = time_calls(call, calls);
  while (seconds * static_cast<double>(calls) < sample_seconds / 2) {
    calls = static_cast<int64_t>(sample_seconds / std::max(seconds, 1e-9));
    seconds = time_calls(call, calls);
  }
  return seconds;
}

}  // namespace

std::vector<Samples> race(const std::vector<std::function<void()>>& contestants, int rounds) {
  const size_t count = contestants.size();
  std::vector<Samples> samples(count);
  std::vector<int64_t> calls(count, 1);
  for (int round = 0; round < rounds; ++round) {
    for (size_t turn = 0; turn < count; ++turn) {
      // Rotating the order spreads any effect of what ran just before.
      const size_t i = count > 2 ? (turn + round) % count : turn;
      samples[i].push_back(sample(contestants[i], calls[i]));
    }
  }
  return samples;
}

double race_seconds(double seconds_per_call) {
  return seconds_per_call +
         (seconds_per_call > cache_memory_seconds ? 0 : std::max(seconds_per_call, sample_seconds));
}

double median(Samples samples) {
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

double median_ratio(Samples numerators, const Samples& denominators) {
  std::ranges::transform(numerators, denominators, numerators.begin(), std::divides());
  return median(std::move(numerators));
}

double spread(Samples samples) {
  std::ranges::sort(samples);
  const size_t quarter = samples.size() / 4;
  return (samples[samples.size() - 1 - quarter] - samples[quarter]) / median(samples);
}

}  // namespace tilesmith
