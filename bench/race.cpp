#include "bench/race.h"

#include <fmt/format.h>

#include <cmath>
#include <iostream>

#include "bench/heat.h"
#include "runtime/problem/text.h"
#include "tuner/system/table.h"

namespace tilesmith::bench {
namespace {

struct Outcome {
  std::string problem;
  double seconds = 0;
  double setup_seconds = 0;
  double gflops = 0;
  double error = 0;
  std::map<std::string, double> ratios;  // A peer's time over ours, by the heading of its column.
};

std::string versus(const std::string& peer) { return "vs " + peer; }
const std::string fastest = versus("fastest");

Outcome outcome_of(const Race& race, const Heat& heat, Cache cache) {
  const std::vector<Samples> samples = heat.time(race.rounds, cache);
  const Problem& problem = heat.job().problem;
  const double seconds = median(samples[0]);
  Outcome outcome{to_text(problem), seconds, heat.setup_seconds(), flops_of(problem.key) / seconds / 1e9,
                  heat.entries()[0].error};
  const auto note = [&](const std::string& column, size_t theirs, size_t ours) {
    const double ratio = median_ratio(samples[theirs], samples[ours]);
    double& least = outcome.ratios.try_emplace(column, ratio).first->second;
    least = std::min(least, ratio);
  };
  for (size_t theirs = 1; theirs < samples.size(); ++theirs) {
    const std::string& peer = heat.entries()[theirs].name;
    if (!race.also.contains(peer)) note(versus(peer), theirs, 0);
    if (!race.peers.contains(peer)) continue;
    note(fastest, theirs, 0);
    for (size_t ours = 1; ours < samples.size(); ++ours) {
      if (const std::string& way = heat.entries()[ours].name; race.also.contains(way)) note(way, theirs, ours);
    }
  }
  return outcome;
}

void print(const std::vector<Outcome>& outcomes, const std::vector<std::string>& columns) {
  std::vector<std::vector<std::string>> rows{{"problem", "setup", "time", "GFLOP/s", "error"}};
  for (const Outcome& outcome : outcomes) {
    rows.push_back({outcome.problem, format_seconds(outcome.setup_seconds), format_seconds(outcome.seconds),
                    fmt::format("{:.0f}", outcome.gflops), fmt::format("{:.0e}", outcome.error)});
  }
  std::string summary;
  for (const std::string& name : columns) {
    std::multimap<double, std::string> ranked;
    double logarithms = 0;
    for (const Outcome& outcome : outcomes) {
      if (!outcome.ratios.contains(name)) continue;
      ranked.emplace(outcome.ratios.at(name), outcome.problem);
      logarithms += std::log(outcome.ratios.at(name));
    }
    if (ranked.empty()) continue;
    rows[0].push_back(name);
    for (size_t i = 0; i < outcomes.size(); ++i) {
      rows[i + 1].push_back(
          outcomes[i].ratios.contains(name) ? fmt::format("{:.2f}x", outcomes[i].ratios.at(name)) : "-");
    }
    summary += fmt::format("{}: geometric mean {:.3f}x over {}; worst {:.2f}x on {}\n", name,
                           std::exp(logarithms / static_cast<double>(ranked.size())), ranked.size(),
                           ranked.begin()->first, ranked.begin()->second);
  }
  std::cout << format_table(rows, "<" + std::string(rows[0].size(), '>')) << '\n' << summary;
}

}  // namespace

void race_problems(const Race& race, const std::vector<Problem>& problems, const std::vector<Cache>& caches) {
  std::map<Cache, std::vector<Outcome>> outcomes;
  for (const Problem& problem : problems) {
    const Heat heat(race, problem);
    for (const Cache cache : caches) outcomes[cache].push_back(outcome_of(race, heat, cache));
  }
  std::vector<std::string> columns;
  columns.reserve(race.peers.size() + race.also.size() + 2);
  for (const auto& [name, peer] : race.peers) columns.push_back(versus(name));
  columns.insert(columns.end(), {fastest, versus(peak_name)});
  for (const auto& [name, way] : race.also) columns.push_back(name);
  for (const auto& [cache, table] : outcomes) {
    std::cout << fmt::format("With {} caches\n", to_text(cache));
    print(table, columns);
    std::cout << '\n';
  }
}

}  // namespace tilesmith::bench
