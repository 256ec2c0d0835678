#include "tuner/report/explanation.h"

#include <fmt/format.h>

#include <map>

#include "generators/cost/tile_shape.h"
#include "generators/ops/glossary.h"
#include "runtime/cpu.h"
#include "runtime/problem/text.h"
#include "tuner/compile/compiler.h"
#include "tuner/system/table.h"
#include "tuner/workload/likeness.h"

namespace tilesmith {
namespace {

using Rows = std::vector<std::vector<std::string>>;

constexpr size_t nearest_count = 3;

std::string section(std::string_view title, const std::string& body) {
  std::string text = fmt::format("\n{}\n", title);
  for (size_t start = 0; start < body.size();) {
    const size_t end = std::min(body.find('\n', start), body.size());
    text += "  " + body.substr(start, end - start) + '\n';
    start = end + 1;
  }
  return text;
}

std::string in_words(const Winner& winner) {
  const Schedule& schedule = winner.trial.schedule;
  const Algorithm* algorithm = find_algorithm(winner.problem.key, schedule.word);
  if (is_stale(winner)) {
    return section("Winner: " + to_text(schedule),
                   "Its code has changed since these figures. `tune` and `build` verify and "
                   "time it again.");
  }
  Rows rows;
  for (const Line::Pair& knob : schedule.pairs)
    rows.push_back({knob.name + '=' + knob.value, describe_knob(*algorithm, knob)});
  return section(fmt::format("Winner: {}{}", schedule.word,
                             winner.trial.is_generic ? ", the generic kernel, which no candidate beat" : ""),
                 fmt::format("{}\n{}", algorithm->summary, format_table(rows, "<<")));
}

std::string evidence(const Winner& winner, const std::optional<Roofline>& roofline) {
  const Measurement& time = winner.measurement;
  Rows rows{{"time", fmt::format("{} a call, {:.1f} GFLOP/s, timed {}", format_seconds(time.seconds),
                                 winner.gflops(), to_text(time.cache))},
            {"spread",
             fmt::format("{:.1f}% between the quartiles of its times in the final race", 100 * time.spread)},
            {"error", fmt::format("{:.1e}, which accuracy={} allows", winner.trial.error.value_or(0),
                                  to_text(winner.problem.accuracy))},
            {"gain", fmt::format("{:.2f}x the generic kernel, in the same race", 1 / time.ratio)}};
  if (has_range(winner.problem)) {
    std::vector<int32_t> sizes;
    for (const Problem& one : timed_sizes(winner.problem)) sizes.push_back(size_in(winner.problem, one.key));
    rows[0][1] += fmt::format(", as a geometric mean over the sizes {}", fmt::join(sizes, ", "));
  }
  if (roofline) {
    const double of_peak = roofline->arithmetic_ratio / time.ratio;
    const Algorithm* algorithm = find_algorithm(winner.problem.key, winner.trial.schedule.word);
    rows.push_back({"arithmetic", fmt::format("{:.0f}% of the peak, measured as {:.0f} GFLOP/s{}",
                                              100 * of_peak, roofline->flops_per_second / 1e9,
                                              algorithm != nullptr && algorithm->may_pass_peak()
                                                  ? "; it does less arithmetic than is counted"
                                              : kr_of(winner.trial.schedule) > 1
                                                  ? "; that is f32's, and its instructions take several terms"
                                                  : "")});
    rows.push_back(
        {"memory", fmt::format("{:.0f}% of the speed at which as many bytes were only read, {:.0f} GB/s",
                               100 * roofline->memory_ratio / time.ratio, roofline->bytes_per_second / 1e9)});
  } else {
    rows.push_back({"limits", winner.target.isa == Isa::cuda ? "not measured on a GPU"
                                                             : "not measured yet; `tune` does that"});
  }
  return section("Evidence", format_table(rows, "<<"));
}

std::string rivals(const Database& database, const Winner& winner) {
  struct Tally {
    int trials = 0;
    int failed = 0;
    double ratio = HUGE_VAL;
    Schedule best;
  };
  std::map<std::string, Tally> tallies;
  for (const Algorithm* algorithm : algorithms_for(winner.problem.key)) tallies[std::string(algorithm->name)];
  for (const auto& [trial, time] : database.trials(winner.problem, winner.target, winner.measurement.cache)) {
    if (trial.is_generic || trial.schedule == winner.trial.schedule) continue;
    Tally& tally = tallies[trial.schedule.word];
    ++tally.trials;
    tally.failed += trial.has_failed() ? 1 : 0;
    if (time && time->ratio < tally.ratio)
      std::tie(tally.ratio, tally.best) = std::pair(time->ratio, trial.schedule);
  }
  Rows rows{{"algorithm", "trials", "failed", "gain", "its fastest other schedule"}};
  std::vector<std::string> untried;
  for (const auto& [name, tally] : tallies) {
    if (tally.trials == 0) {
      if (name != winner.trial.schedule.word) untried.push_back(name);
      continue;
    }
    rows.push_back(
        {name, std::to_string(tally.trials), std::to_string(tally.failed),
         tally.best.word.empty() ? "" : fmt::format("{:.2f}x", tally.ratio / winner.measurement.ratio),
         to_text(tally.best)});
  }
  return section(
      "Gain over each algorithm",
      (rows.size() > 1 ? format_table(rows, "<>>><") + "A schedule that missed the final was timed in a short "
                                                       "race of its own, which other load may have skewed.\n"
                       : "") +
          (untried.empty() ? ""
                           : fmt::format("Not tried, as unfit or unpromising: {}", fmt::join(untried, ", "))));
}

}  // namespace

std::string explain_winner(const Database& database, const Winner& winner, const Installation& installation) {
  const auto& [problem, target, trial, measurement, run] = winner;
  std::string text = fmt::format("{}\non {}{}\n", to_text(problem), target.name(),
                                 is_here(target) ? "" : ", which is not this machine");
  text += in_words(winner) + evidence(winner, database.roofline(problem, target)) + rivals(database, winner);
  if (is_stale(problem, target, trial)) return text;
  const KernelSpec kernel = Catalogue(installation).kernel_of(problem, target, trial);
  return text + section("Loops", loops_of(kernel, installation));
}

std::string explain_miss(const Database& database, const Problem& problem, const Installation& installation) {
  const Isa isa = is_on_gpu(problem.key) ? Isa::cuda : host_features();
  const std::string nearest = nearest_tuned(database, problem);
  return fmt::format("{}\nhas no winner. Without one, this machine runs the generic kernel `{}`.\n\n{}",
                     to_text(problem), to_text(Catalogue(installation).kernel_for(problem, isa).schedule),
                     nearest.empty() ? "Nothing like it has been tuned.\n" : nearest);
}

std::string nearest_tuned(const Database& database, const Problem& problem) {
  std::multimap<double, std::pair<Problem, Target>> nearest;
  std::ignore = database.winners([&](const Problem& tuned, const Target& target) {
    // The same problem on the other device is a near miss too.
    Problem moved = tuned;
    moved.key[device_field] = problem.key[device_field];
    if (tuned.key[0] == problem.key[0])
      nearest.emplace(distance(problem, moved) + (moved.key == tuned.key ? 0 : 1), std::pair(tuned, target));
    if (nearest.size() > nearest_count) nearest.erase(std::prev(nearest.end()));
    return false;
  });
  std::string text = nearest.empty() ? "" : "The nearest tuned problems:\n";
  for (const auto& [apart, place] : nearest) {
    const std::vector<std::string> keys = differences(problem, place.first);
    text += fmt::format(
        "  {}, on {}\n    {}\n", to_text(place.first), place.second.name(),
        keys.empty() ? "serves it, but a filter left it out" : fmt::format("has {}", fmt::join(keys, "; ")));
  }
  return text;
}

}  // namespace tilesmith
