#include "tuner/measure/timing.h"

#include <algorithm>

#include "runtime/cuda/resources.h"

namespace tilesmith {
namespace {

constexpr double cache_memory_seconds = 0.1;  // A longer call gains nothing from what the one before it left.

constexpr int fewest_rounds = 3;
constexpr int fewest_tries = 3;  // Of each sample, however long it takes.

std::optional<double> sample(const std::function<void()>& call, int64_t& calls, const RaceRules& rules) {
  const Stopwatch& stopwatch = rules.stopwatch;
  if (const auto cold = stopwatch(call); !cold || *cold > cache_memory_seconds) return cold;
  for (;;) {
    const std::optional<double> all = stopwatch([&] {
      for (int64_t i = 0; i < calls; ++i) call();
    });
    if (!all) return std::nullopt;
    const double each = *all / static_cast<double>(calls);
    if (*all >= rules.sample_seconds / 2) return each;
    calls = static_cast<int64_t>(rules.sample_seconds / std::max(each, 1e-9));
  }
}

std::optional<double> cold_sample(const std::function<void()>& call, const std::function<void()>& chill,
                                  const RaceRules& rules) {
  const Stopwatch& stopwatch = rules.stopwatch;
  if (const auto first = stopwatch(call); !first || *first > cache_memory_seconds) return first;
  Samples calls;
  for (const Clock::time_point start = Clock::now();
       calls.empty() || seconds_since(start) < rules.sample_seconds;) {
    chill();
    const std::optional<double> seconds = stopwatch(call);
    if (!seconds) return std::nullopt;
    calls.push_back(*seconds);
  }
  return median(calls);
}

}  // namespace

double wall_seconds(const std::function<void()>& work) {
  const Clock::time_point start = Clock::now();
  work();
  return seconds_since(start);
}

double gpu_seconds(const std::function<void()>& work) {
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
  double wasted = 0;
  const auto undisturbed_sample = [&](size_t i, double patience) {
    std::optional<double> seconds;
    for (int tries = 0; !seconds && (tries < fewest_tries || wasted < patience); ++tries) {
      const Clock::time_point start = Clock::now();
      seconds = rules.chill ? cold_sample(
                                  contestants[i], [&] { rules.chill(i); }, rules)
                            : sample(contestants[i], calls[i], rules);
      if (!seconds) wasted += seconds_since(start);
    }
    return seconds;
  };
  for (int round = 0; round < rounds; ++round) {
    // It does without further rounds sooner than without the first.
    const double patience = round < fewest_rounds ? most_wasted_seconds : most_wasted_seconds / 10;
    for (size_t turn = 0; turn < count; ++turn) {
      // Rotating the order spreads any effect of what ran just before.
      const size_t i = count > 2 ? (turn + round) % count : turn;
      rules.before_turn(contestants[i]);
      const std::optional<double> seconds = undisturbed_sample(i, patience);
      if (!seconds) {
        if (round < fewest_rounds) throw MachineBusy();
        for (Samples& own : samples) own.resize(round);
        return samples;
      }
      samples[i].push_back(*seconds);
    }
  }
  return samples;
}

double race_seconds(double seconds_per_call) {
  return seconds_per_call +
         (seconds_per_call > cache_memory_seconds ? 0 : std::max(seconds_per_call, usual_sample_seconds));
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
