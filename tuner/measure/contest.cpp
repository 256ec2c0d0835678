#include "tuner/measure/contest.h"

#include <fmt/format.h>

#include <algorithm>

#include "tuner/measure/failure.h"

namespace tilesmith {
namespace {

constexpr double clear_loss = 1.15;  // After one round, a candidate this far behind the best is dropped.
constexpr double clear_win = 0.99;   // A finalist must beat the generic kernel by this.

}  // namespace

void attempt(MeasuredTrial& result, const std::function<void()>& step) try {
  if (result.trial.status == "ok") step();
} catch (const KernelFailure& failure) {
  result.trial.status = failure.status();
  result.trial.message = failure.what();
  result.measurement.reset();
}

std::string Final::verdict() const {
  const double ratio = results[winner].measurement->ratio;
  std::string text =
      winner == 0 ? "the generic kernel stays"
                  : fmt::format("{} wins, {:.2f}x the generic kernel{}", results[winner].trial.schedule.word,
                                1 / ratio, ratio > 1 ? ", which is faster but ruled out" : "");
  for (const auto& [trial, measurement] : results) {
    if (!measurement)
      text +=
          fmt::format("\n  {} '{}' failed ({}): {}", trial.is_generic ? "The generic kernel" : "The finalist",
                      to_text(trial.schedule), trial.status, trial.message);
  }
  return text;
}

Measurement Contest::summarize(const Samples& samples, const Samples& generic) const {
  return {median(samples), median_ratio(samples, generic), spread(samples), cache_};
}

double Contest::time_generic() {
  generic_seconds_ = measurer_.race({generic_.loadable}, 1)[0][0];
  measurer_.expect(generic_seconds_);
  return generic_seconds_;
}

void Contest::verify(Entrant& entrant) {
  attempt(entrant.result, [&] { entrant.result.trial.error = measurer_.verify(entrant.loadable); });
}

void Contest::measure(Entrant& entrant) {
  verify(entrant);
  attempt(entrant.result, [&] {
    const auto race = [&](int rounds) {
      const std::vector<Samples> samples = measurer_.race({generic_.loadable, entrant.loadable}, rounds);
      return summarize(samples[1], samples[0]);
    };
    const auto rounds_in = [&](double seconds) {
      return static_cast<int>(seconds / race_seconds(generic_seconds_));
    };
    Measurement measurement = race(1);
    if (measurement.ratio < clear_loss * best_ratio_ && rounds_in(0.2) > 0)
      measurement = race(std::clamp(rounds_in(0.015), 2, 7));
    // The search goes on from its leader, so a lucky sample must not make one.
    if (measurement.ratio < best_ratio_ && rounds_in(0.5) > 0)
      measurement = race(std::clamp(rounds_in(0.05), 4, 15));
    note_ratio(measurement.ratio);
    entrant.result.measurement = measurement;
  });
}

Final Contest::hold_final(std::vector<Entrant> entrants, int rounds, bool generic_may_win) {
  entrants.insert(entrants.begin(), generic_);
  Final final;
  std::vector<size_t> passed;
  std::vector<Loadable> loadables{generic_.loadable};
  for (Entrant& entrant : entrants) {
    verify(entrant);  // It may have been compiled anew, and a race between threads may show only now and then.
    if (entrant.result.trial.status == "ok" && !final.results.empty()) {
      passed.push_back(final.results.size());
      loadables.push_back(entrant.loadable);
    }
    final.results.push_back({entrant.result.trial});
  }
  const Trial& generic = final.results[0].trial;
  if (generic.status != "ok" && passed.empty())
    throw KernelFailure(generic.status, "no kernel passed; the generic one: " + generic.message);

  const std::vector<Samples> samples = measurer_.race(loadables, rounds);
  final.results[0].measurement = summarize(samples[0], samples[0]);
  double to_beat =
      generic_may_win && generic.status == "ok" ? clear_win : std::numeric_limits<double>::infinity();
  for (size_t i = 0; i < passed.size(); ++i) {
    const Measurement measurement = summarize(samples[i + 1], samples[0]);
    final.results[passed[i]].measurement = measurement;
    if (measurement.ratio < to_beat) std::tie(final.winner, to_beat) = std::pair(passed[i], measurement.ratio);
  }
  return final;
}

}  // namespace tilesmith
