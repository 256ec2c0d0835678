#include "tuner/search/problem_tuner.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/problem/text.h"
#include "tuner/measure/failure.h"
#include "tuner/system/parallel.h"

namespace tilesmith {
namespace {

constexpr size_t finalists = 5;

constexpr double clear_loss = 1.15;  // After one round, a candidate this far behind the best is dropped.
constexpr double clear_win = 0.99;   // A finalist must beat the generic kernel by this.

// Runs `step` unless the trial has failed, and notes a failure in the trial.
void attempt(MeasuredTrial& result, const auto& step) try {
  if (result.trial.status == "ok") step();
} catch (const KernelFailure& failure) {
  result.trial.status = failure.status();
  result.trial.message = failure.what();
  result.measurement.reset();
}

Measurement summarize(const Samples& samples, const Samples& generic) {
  return {median(samples), median_ratio(samples, generic), spread(samples)};
}

}  // namespace

ProblemTuner::ProblemTuner(const TuningContext& context, const Problem& problem, KernelSpec generic)
    : context_(context),
      problem_(problem),
      measurer_(context.compiler.installation(), problem, context.target.threads, context.memory_limit),
      generic_(enter(generic)) {}

ProblemTuner::Entrant ProblemTuner::enter(const KernelSpec& kernel) const {
  Entrant entrant{kernel,
                  {{kernel.schedule, kernel.is_generic(), kernel.algorithm().version, halide_version()}}};
  attempt(entrant.result, [&] { entrant.loadable = context_.compiler.loadable(kernel); });
  return entrant;
}

std::vector<ProblemTuner::Entrant> ProblemTuner::compile(const std::vector<Schedule>& schedules) const {
  std::vector<Entrant> entrants(schedules.size());
  parallel_for(schedules.size(), Compiler::jobs(), [&](size_t i) {
    entrants[i] = enter(tuned_kernel(problem_, schedules[i], context_.target.isa, context_.target.threads));
  });
  return entrants;
}

double ProblemTuner::time_generic() {
  generic_seconds_ = measurer_.race({generic_.loadable}, 1)[0][0];
  measurer_.expect(generic_seconds_);
  return generic_seconds_;
}

void ProblemTuner::verify(Entrant& entrant) {
  attempt(entrant.result, [&] { entrant.result.trial.error = measurer_.verify(entrant.loadable); });
}

void ProblemTuner::measure(Entrant& entrant) {
  verify(entrant);
  attempt(entrant.result, [&] {
    const auto race = [&](int rounds) {
      const std::vector<Samples> samples = measurer_.race({generic_.loadable, entrant.loadable}, rounds);
      return summarize(samples[1], samples[0]);
    };
    Measurement measurement = race(1);
    const auto rounds_in = [&](double seconds) { return static_cast<int>(seconds / race_seconds(generic_seconds_)); };
    if (measurement.ratio < clear_loss * best_ratio_ && rounds_in(0.2) > 0) measurement = race(std::clamp(rounds_in(0.015), 2, 7));
    // The search goes on from its leader, so a lucky sample must not make one.
    if (measurement.ratio < best_ratio_ && rounds_in(0.5) > 0) measurement = race(std::clamp(rounds_in(0.1), 4, 15));
best_ratio_ = std::min(best_ratio_, measurement.ratio);
    entrant.result.measurement = measurement;
  });
}

void ProblemTuner::search_until(Search& search, Deadline deadline) {
  // Workers compile on every core, and then the machine is quiet for timing.
  Clock::time_point reported = Clock::now();
  for (Clock::duration batch_time{}; trials_ == 0 || Clock::now() + batch_time < deadline;) {
    const Clock::time_point start = Clock::now();
    std::vector<Schedule> batch;
    while (batch.size() < Compiler::jobs()) {
      const auto schedule = search.propose();
      if (!schedule) break;
      batch.push_back(*schedule);
    }
    if (batch.empty()) return;
    for (Entrant& entrant : compile(batch)) {
      measure(entrant);
      context_.database.record_trial(problem_, context_.target, entrant.result);
      const auto& measurement = entrant.result.measurement;
      search.record(entrant.kernel.schedule, measurement ? std::optional(measurement->ratio) : std::nullopt);
      ++trials_;
      failures_ += measurement ? 0 : 1;
      if (Clock::now() > deadline) return;
    }
    batch_time = Clock::now() - start;
    if (seconds_since(reported) > 5) {
      context_.progress << fmt::format("  {} trials, {:.2f}x the generic kernel so far\n", trials_,
                                       1 / best_ratio_);
      reported = Clock::now();
    }
  }
}

void ProblemTuner::hold_final(const Search& search, int rounds) {
  std::vector<Schedule> schedules = search.fastest(finalists);
  const auto standing = context_.database.winner(problem_, context_.target);
  if (standing && !standing->trial.is_generic && !is_stale(problem_, standing->trial) &&
      std::ranges::count(schedules, standing->trial.schedule) == 0) {
    schedules.push_back(standing->trial.schedule);
  }
  std::vector<Loadable> loadables{generic_.loadable};
  std::vector<MeasuredTrial> results{generic_.result};
  for (Entrant& entrant : compile(schedules)) {
    verify(entrant);  // It may have been compiled anew, and a race between threads may show only now and then.
    if (entrant.result.trial.status != "ok") {
      context_.database.record_trial(problem_, context_.target, entrant.result);
      continue;
    }
    loadables.push_back(entrant.loadable);
    results.push_back(entrant.result);
  }

  const std::vector<Samples> samples = measurer_.race(loadables, rounds);
  const bool may_stay_generic = generic_.result.trial.status == "ok" &&
                                (context_.algorithm.empty() ||
                                 context_.algorithm == generic_.kernel.schedule.word || results.size() == 1);
  std::optional<size_t> winner = may_stay_generic ? std::optional(0) : std::nullopt;
  double to_beat = may_stay_generic ? clear_win : std::numeric_limits<double>::infinity();
  for (size_t i = 0; i < results.size(); ++i) {
    const Measurement measurement = summarize(samples[i], samples[0]);
    results[i].measurement = measurement;
    if (i > 0 && measurement.ratio < to_beat) std::tie(winner, to_beat) = std::pair(i, measurement.ratio);
  }
  if (!winner)
    throw KernelFailure(generic_.result.trial.status,
                        "no kernel passed; the generic one: " + generic_.result.trial.message);
  context_.database.record_final(problem_, context_.target, results, *winner);
  context_.progress << fmt::format("  {} trials, {} failed; {}\n", trials_, failures_,
                                   *winner == 0
                                       ? "the generic kernel stays"
                                       : fmt::format("{} wins, {:.2f}x the generic kernel",
                                                     results[*winner].trial.schedule.word, 1 / to_beat));
}

void ProblemTuner::tune(double seconds) {
  const Clock::time_point start = Clock::now();
  Search search(spaces_for(problem_, host_machine(context_.target), context_.algorithm));
  for (const auto& [trial, measurement] : context_.database.trials(problem_, context_.target)) {
    if (trial.is_generic || is_stale(problem_, trial)) continue;
    search.record(trial.schedule, measurement ? std::optional(measurement->ratio) : std::nullopt);
    if (measurement) best_ratio_ = std::min(best_ratio_, measurement->ratio);
  }
  search.start_from(generic_.kernel.schedule);
const bool has_history = !search.fastest(1).empty();
  time_generic();
  verify(generic_);

  // The final takes about an eighth of the time, and more if it must compile an earlier run's best.
  const double round_seconds = (finalists + 1) * race_seconds(generic_seconds_);
  const int rounds = std::clamp(static_cast<int>(seconds / 10 / round_seconds), 3, 41);
  const double final_seconds = (rounds + 4) * round_seconds + (has_history ? 1.5 : 0.1);
  search_until(search, deadline_in(seconds - seconds_since(start) - final_seconds));
  hold_final(search, rounds);
}

}  // namespace tilesmith
