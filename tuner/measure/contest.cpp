#include "tuner/measure/contest.h"

#include <fmt/format.h>

#include <algorithm>

#include "tuner/measure/failure.h"
#include "tuner/measure/sizes.h"

namespace tilesmith {
namespace {

// A candidate this far behind the best is timed no further: after one run, and after a few.
constexpr double rout = 1.4;
constexpr double clear_loss = 1.1;
constexpr double clear_win = 0.99;  // A finalist must beat the generic kernel by this.
constexpr int fewest_final_rounds = 3;
constexpr int most_final_rounds = 101;

// Every library would dispatch to it, so tuning must not go on as if all were well.
void require_passed(const Entrant& generic) {
  const Trial& trial = generic.result.trial;
  if (trial.status == "ok") return;
  const bool is_faulty = trial.status == "wrong" || trial.status == "crashed";
  throw KernelFailure(
      trial.status,
      fmt::format("the generic kernel '{}' failed verification: {}{}", to_text(trial.schedule), trial.message,
                  is_faulty ? ". This is a fault in Tilesmith; please report it" : ""));
}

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
      text += fmt::format("\n  The finalist '{}' failed ({}): {}", to_text(trial.schedule), trial.status,
                          trial.message);
  }
  return text;
}

Contest::Contest(const fs::path& worker, const Problem& problem, ContestRules rules, Entrant generic)
    : problem_(problem),
      rules_(std::move(rules)),
      measurer_(worker, problem, rules_.threads, rules_.memory_limit, cache_for(problem.key, rules_.cache)),
      generic_(std::move(generic)) {}

Measurement Contest::summarize(const Samples& samples, const Samples& generic) const {
  return {median(samples), median_ratio(samples, generic), spread(samples),
          cache_for(problem_.key, rules_.cache)};
}

double Contest::turn_seconds() const {
  return static_cast<double>(timed_sizes(problem_).size()) * race_seconds(generic_seconds_);
}

std::vector<Samples> Contest::race(const std::vector<Loadable>& kernels, int rounds) {
  std::vector<Samples> samples;
  rules_.quietly([&] { samples = measurer_.race(kernels, rounds); });
  return samples;
}

double Contest::time_generic() {
  generic_seconds_ = race({generic_.loadable}, 1)[0][0];
  if (turn_seconds() < 0.01) generic_seconds_ = median(race({generic_.loadable}, 3)[0]);
  measurer_.expect(generic_seconds_);
  return generic_seconds_;
}

// Whatever else shares the core only ever slows these, so the best of each counts.
Roofline Contest::time_roofline(Isa isa) {
  std::vector<Samples> samples;
  rules_.quietly([&] {
    samples = measurer_.race_roofline(generic_.loadable, isa,
                                      std::clamp(static_cast<int>(0.03 / turn_seconds()), 1, 5));
  });
  const auto best = [&](int i) { return std::ranges::min(samples[i]); };
  return {best(1) / best(0), best(2) / best(0), timed_flops(problem_) / best(1),
          timed_bytes(problem_) / best(2)};
}

void Contest::verify(Entrant& entrant) {
  attempt(entrant.result, [&] {
    if (!errors_.contains(entrant.loadable.path)) {
      const Clock::time_point start = Clock::now();
      const double error = measurer_.verify(entrant.loadable);
      errors_[entrant.loadable.path] = error;
      if (!entrant.result.trial.is_generic) verifying_seconds_ = seconds_since(start);
    }
    entrant.result.trial.error = errors_[entrant.loadable.path];
  });
}

void Contest::verify_generic() {
  verify(generic_);
  require_passed(generic_);
}

// A race between threads may show only now and then.
void Contest::confirm(Entrant& winner) {
  attempt(winner.result, [&] {
    if (is_parallel()) measurer_.verify(winner.loadable);
    if (has_range(problem_)) measurer_.sweep(winner.loadable);
  });
}

bool Contest::passes(Entrant& entrant) {
  verify(entrant);
  confirm(entrant);
  return entrant.result.trial.status == "ok";
}

void Contest::go_on_from(Entrant& leader, double score) {
  verify(leader);
  if (leader.result.trial.status == "ok") std::tie(leader_, best_score_) = std::pair(leader.loadable, score);
}

std::optional<double> Contest::measure(Entrant& entrant) {
  if (!rules_.abandons_losers) verify(entrant);
  std::vector kernels{generic_.loadable, entrant.loadable};
  if (leader_) kernels.push_back(*leader_);
  std::vector<Samples> samples(kernels.size());
  double score = 0;
  // Adds rounds to those that it has.
  const auto time = [&](double seconds, int most) {
    const std::vector<Samples> more =
        race(kernels, std::clamp(static_cast<int>(seconds / turn_seconds()), 1, most));
    for (size_t i = 0; i < samples.size(); ++i)
      samples[i].insert(samples[i].end(), more[i].begin(), more[i].end());
    score = entrant.result.measurement.emplace(summarize(samples[1], samples[0])).ratio;
    if (leader_) score = best_score_ * median_ratio(samples[1], samples[2]);
  };
  attempt(entrant.result, [&] {
    time(0, 1);
    if (score < rout * best_score_ && turn_seconds() < 0.1) time(0.008, 4);
    // The search goes on from its leader, so a lucky sample must not make one.
    if (score < 1.02 * best_score_ && turn_seconds() < 0.5) time(0.02, 10);
    if (rules_.abandons_losers && score > clear_loss * best_score_) entrant.result.trial.status = abandoned;
  });
  verify(entrant);
  if (!entrant.result.measurement) return std::nullopt;
  if (score < best_score_) go_on_from(entrant, score);
  return score;
}

double Contest::final_seconds(size_t entrants) const {
  const double confirmations = (is_parallel() ? 1 : 0) + (has_range(problem_) ? 3 : 0);
  return static_cast<double>(entrants + 1) * fewest_final_rounds * turn_seconds() +
         (confirmations + 1) * verifying_seconds_;
}

Final Contest::hold_final(std::vector<Entrant> entrants, double seconds, bool generic_may_win) {
  const Deadline deadline = deadline_in(seconds);
  verify_generic();
  entrants.insert(entrants.begin(), generic_);
  std::vector<Entrant*> racing;
  std::vector<Loadable> loadables;
  for (Entrant& entrant : entrants) {
    entrant.result.measurement.reset();
    verify(entrant);
    if (entrant.result.trial.status != "ok") continue;
    racing.push_back(&entrant);
    loadables.push_back(entrant.loadable);
  }
  const double spare = seconds_until(deadline) - final_seconds(racing.size() - 1);
  const double more_rounds = spare / (static_cast<double>(racing.size()) * turn_seconds());
  const std::vector<Samples> samples =
      race(loadables, static_cast<int>(std::clamp<double>(fewest_final_rounds + more_rounds,
                                                          fewest_final_rounds, most_final_rounds)));
  for (size_t i = 0; i < racing.size(); ++i) racing[i]->result.measurement = summarize(samples[i], samples[0]);

  std::ranges::stable_sort(racing, {}, [&](const Entrant* entrant) {
    if (entrant != entrants.data()) return entrant->result.measurement->ratio;
    return generic_may_win ? clear_win : std::numeric_limits<double>::infinity();
  });
  const auto winner = std::ranges::find_if(racing, [&](Entrant* leader) {
    confirm(*leader);
    require_passed(entrants[0]);
    return leader->result.trial.status == "ok";
  });
  Final final{.winner = static_cast<size_t>(*winner - entrants.data())};
  for (const Entrant& entrant : entrants) final.results.push_back(entrant.result);
  return final;
}

}  // namespace tilesmith
