// tilesmith-race: times a built library against its peers. bench/run builds and starts it.
#include <fmt/format.h>
#include <omp.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <iostream>

#include "bench/contestant.h"
#include "runtime/problem/text.h"
#include "tuner/measure/timing.h"
#include "tuner/report/table.h"
#include "tuner/workload/workload.h"

using namespace tilesmith;
using namespace tilesmith::bench;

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
  const Job job{problem, operands, out.data(), threads};

  // Peers make no promise of accuracy, so theirs is checked at the loosest level.
  Problem loosest = problem;
  loosest.accuracy = Accuracy::fast;
  const Check check = make_test_case(loosest, Draw::signed_values).make_check();
  std::vector<std::function<void()>> calls;
  std::vector<std::string> names;
  const auto enter = [&](const std::string& name, const Contestant& contestant) {
    std::ranges::copy(operands.initial_out.values(), out.data());
    contestant.run();
    contestant.collect();
    const double error = check(out.values(), false);
    if (error > 5e-4)
      throw WrongResult(fmt::format("{} has an error of {:.1e} on {}", name, error, outcome.problem));
    calls.push_back(contestant.run);
    names.push_back(name);
    return error;
  };
  outcome.error = enter("tilesmith", ours(job)[0]);
  for (const auto& [name, peer] : peers) {
    for (const Contestant& contestant : peer(job)) enter(name, contestant);
  }

  const std::vector<Samples> samples = race(calls, rounds);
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

int main(int argc, char** argv) try {
  std::vector<std::string> workloads;
  std::vector<std::string> overrides;
  std::vector<std::string> names{"onednn", "openblas"};
  std::string library;
  int threads = 1;
  int rounds = 31;
  CLI::App app("Races a built library against its peers, in one process and in interleaved rounds.",
               "bench/run");
  app.add_option("WORKLOAD", workloads)->required();
  app.add_option("--library", library, "The folder that `tilesmith tune -o` wrote")
      ->required()
      ->check(CLI::ExistingDirectory);
  app.add_option("--set", overrides, "Set a key in every problem that has it")->allow_extra_args(false);
  app.add_option("--threads", threads)->check(CLI::PositiveNumber);
  app.add_option("--rounds", rounds)->check(CLI::PositiveNumber);
  app.add_option("--peers", names, "Of onednn, openblas, loop and one-thread")
      ->delimiter(',')
      ->allow_extra_args(false);
  CLI11_PARSE(app, argc, argv);

  const std::map<std::string, Peer> known{{"onednn", onednn},
                                          {"openblas", openblas},
                                          {"loop", plain_loop},
                                          {"one-thread", tilesmith_library(library, 1)}};
  std::map<std::string, Peer> peers;
  for (const std::string& name : names) {
    if (!known.contains(name)) throw std::runtime_error("there is no peer " + name);
    peers[name] = known.at(name);
  }
  omp_set_num_threads(threads);
  std::vector<Outcome> outcomes;
  for (const WorkloadEntry& entry : read_workload(workloads, overrides)) {
    outcomes.push_back(race_problem(entry.problem, tilesmith_library(library), peers, threads, rounds));
  }
  names.emplace_back("fastest");
  print(outcomes, names);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "bench: " << error.what() << '\n';
  return 1;
}
