#include "tuner/measure/timing.h"

#include <algorithm>

#include "runtime/cuda/resources.h"

namespace tilesmith {
namespace {

constexpr double sample_seconds = 1e-3;
constexpr double cache_memory_seconds = 0.1;  // A longer call gains nothing from what the one before it left.

double sample(const std::function<void()>& call, int64_t& calls, Stopwatch stopwatch) {
  const auto time_calls = [&] {
    return stopwatch([&] {
             for (int64_t i = 0; i < calls; ++i) call();
           }) /
           static_cast<double>(calls);
  };
  if (const double cold = stopwatch(call); cold > cache_memory_seconds) return cold;
  double seconds = time_calls();
  while (seconds * static_cast<double>(calls) < sample_seconds / 2) {
    calls = static_cast<int64_t>(sample_seconds / std::max(seconds, 1e-9));
    seconds = time_calls();
  }
  return seconds;
}

double cold_sample(const std::function<void()>& call, const std::function<void()>& chill, Stopwatch stopwatch) {
  if (const double first = stopwatch(call); first > cache_memory_seconds) return first;
  Samples calls;
  for (const Clock::time_point start = Clock::now(); calls.empty() || seconds_since(start) < sample_seconds;) {
    chill();
    calls.push_back(stopwatch(call));
  }
  return median(calls);
}

}  // namespace

double cpu_stopwatch(const std::function<void()>& work) {
  const Clock::time_point start = Clock::now();
  work();
  return seconds_since(start);
}

double gpu_stopwatch(const std::function<void()>& work) {
  const cuda::Owned start = cuda::make_event(0);
  const cuda::Owned end = cuda::make_event(0);
  cuda::driver().cuEventRecord(start.get(), nullptr);
  work();
  cuda::driver().cuEventRecord(end.get(), nullptr);
  cuda::driver().cuEventSynchronize(end.get());
  float milliseconds = 0;
  cuda::driver().cuEventElapsedTime(&milliseconds, start.get(), end.get());
  return milliseconds / 1e3;
}

std::vector<Samples> race(const std::vector<std::function<void()>>& contestants, int rounds,
                          const RaceRules& rules) {
  const size_t count = contestants.size();
  std::vector<Samples> samples(count);
  std::vector<int64_t> calls(count, 1);
  for (int round = 0; round < rounds; ++round) {
    for (size_t turn = 0; turn < count; ++turn) {
      // Rotating the order spreads any effect of what ran just before.
      const size_t i = count > 2 ? (turn + round) % count : turn;
      rules.before_turn(contestants[i]);
      samples[i].push_back(rules.chill ? cold_sample(
                                             contestants[i], [&] { rules.chill(i); }, rules.stopwatch)
                                       : sample(contestants[i], calls[i], rules.stopwatch));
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
