#include "bench/race.h"

#include <fmt/format.h>

#include <cmath>
#include <iostream>

#include "bench/heat.h"
#include "runtime/problem/text.h"
#include "tuner/report/table.h"

namespace tilesmith::bench {
namespace {

struct Outcome {
  std::string problem;
  double seconds = 0;
  double gflops = 0;
  double error = 0;
  std::map<std::string, double> ratios;  // A peer's time over ours; "fastest" has the least.
};

Outcome outcome_of(const Heat& heat, int rounds, Cache cache) {
  const std::vector<Samples> samples = heat.time(rounds, cache);
  const Problem& problem = heat.job().problem;
  const double seconds = median(samples[0]);
  Outcome outcome{to_text(problem), seconds, flops_of(problem.key) / seconds / 1e9, heat.entries()[0].error};
  for (size_t i = 1; i < samples.size(); ++i) {
    const double ratio = median_ratio(samples[i], samples[0]);
    for (const std::string& name : {heat.entries()[i].name, std::string("fastest")}) {
      if (name == "fastest" && heat.entries()[i].name == peak_name) continue;
      double& least = outcome.ratios.try_emplace(name, ratio).first->second;
      least = std::min(least, ratio);
    }
  }
  return outcome;
}

void print(const std::vector<Outcome>& outcomes, const std::vector<std::string>& columns) {
  std::vector<std::vector<std::string>> rows{{"problem", "time", "GFLOP/s", "error"}};
  for (const Outcome& outcome : outcomes) {
    rows.push_back({outcome.problem, format_seconds(outcome.seconds), fmt::format("{:.0f}", outcome.gflops),
                    fmt::format("{:.0e}", outcome.error)});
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
    rows[0].push_back("vs " + name);
    for (size_t i = 0; i < outcomes.size(); ++i) {
      rows[i + 1].push_back(
          outcomes[i].ratios.contains(name) ? fmt::format("{:.2f}x", outcomes[i].ratios.at(name)) : "-");
    }
    summary += fmt::format("vs {}: geometric mean {:.3f}x over {}; worst {:.2f}x on {}\n", name,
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
    for (const Cache cache : caches) outcomes[cache].push_back(outcome_of(heat, race.rounds, cache));
  }
  std::vector<std::string> columns;
  columns.reserve(race.peers.size() + 1);
  for (const auto& [name, peer] : race.peers) columns.push_back(name);
  columns.insert(columns.end(), {"fastest", peak_name});
  for (const auto& [cache, table] : outcomes) {
    std::cout << fmt::format("With {} caches\n", to_text(cache));
    print(table, columns);
    std::cout << '\n';
  }
}

}  // namespace tilesmith::bench
