#include "bench/race.h"

#include <fmt/format.h>

#include <cmath>
#include <iostream>

#include "runtime/problem/text.h"
#include "tuner/measure/timing.h"
#include "tuner/report/table.h"
#include "tuner/verify/placement.h"

namespace tilesmith::bench {
namespace {

struct Outcome {
  std::string problem;
  double seconds = 0;
  double gflops = 0;
  double error = 0;
  std::map<std::string, double> ratios;  // A peer's time over ours; "fastest" has the least.
};

Outcome race_problem(Problem problem, const Peer& ours, const std::map<std::string, Peer>& peers, int threads,
                     int rounds) {
  Outcome outcome{to_text(problem)};
  const TestCase operands = make_test_case(problem, Draw::signed_values);
  problem.alpha = operands.alpha;
  problem.beta = operands.beta;
  const GuardedBuffer out(operands_of(problem.key).out, GuardedBuffer::Edge::start);
  const PlacedCase placed(problem.key, operands, out);
  const Job job{problem, operands, placed.x.data(), placed.y.data(), placed.out.data(), threads};

  // Peers make no promise of accuracy, so theirs is checked at the loosest level.
  Problem loosest = problem;
  loosest.accuracy = std::max(problem.accuracy, Accuracy::fast);
  const Check check = make_test_case(loosest, Draw::signed_values).make_check();
  std::vector<std::function<void()>> calls;
  std::vector<std::string> names;
  const auto enter = [&](const std::string& name, const Contestant& contestant) {
    placed.out.reset(operands.initial_out.values());
    contestant.run();
    contestant.collect();
    double error = 0;
    try {
      error = check(placed.out.fetch(), false);
    } catch (const WrongResult& wrong) {
      throw WrongResult(fmt::format("{} on {}: {}", name, outcome.problem, wrong.what()));
    }
    calls.push_back(contestant.run);
    names.push_back(name);
    return error;
  };
  outcome.error = enter("tilesmith", ours(job)[0]);
  for (const auto& [name, peer] : peers) {
    for (const Contestant& contestant : peer(job)) {
      try {
        enter(name, contestant);
      } catch (const WrongResult& wrong) {
        std::cerr << "Left out " << wrong.what() << '\n';
      }
    }
  }

  const std::vector<Samples> samples =
      race(calls, rounds, is_on_gpu(problem.key) ? gpu_stopwatch : cpu_stopwatch);
  outcome.seconds = median(samples[0]);
  outcome.gflops = flops_of(problem.key) / outcome.seconds / 1e9;
  for (size_t i = 1; i < calls.size(); ++i) {
    const double ratio = median_ratio(samples[i], samples[0]);
    for (const std::string& name : {names[i], std::string("fastest")}) {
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

void race_and_print(const std::vector<Problem>& problems, const Peer& ours,
                    const std::map<std::string, Peer>& peers, int threads, int rounds) {
  std::vector<Outcome> outcomes;
  outcomes.reserve(problems.size());
  for (const Problem& problem : problems)
    outcomes.push_back(race_problem(problem, ours, peers, threads, rounds));
  std::vector<std::string> columns;
  columns.reserve(peers.size() + 1);
  for (const auto& [name, peer] : peers) columns.push_back(name);
  columns.emplace_back("fastest");
  print(outcomes, columns);
}

}  // namespace tilesmith::bench
