#include "tuner/report/bench.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "runtime/problem/text.h"
#include "tuner/measure/timing.h"
#include "tuner/report/table.h"
#include "tuner/system/interrupt.h"
#include "tuner/verify/placement.h"

namespace tilesmith {
namespace {

constexpr double seconds_per_problem = 0.2;

struct Timing {
  std::string problem, kernel;
  double seconds, gflops, spread, error;
};

Timing time_problem(const BuiltLibrary& library, const Problem& problem) {
  const Key& key = problem.key;
  const TestCase operands = make_test_case(problem, Draw::signed_values);
  const PlacedCase placed(key, operands, GuardedBuffer::after_guard(operands_of(key).out));
  const auto [run, kernel] =
      library.plan(operands.with_scalars(problem), operands,
                   {placed.x.data(), placed.y.data(), placed.out.data(), placed.residual.data()});
  placed.out.reset(operands.initial_out.bytes());
  const RaceRules rules{stopwatch_for(key)};
  const double first = rules.stopwatch(run);
  double error = 0;
  try {
    error = operands.make_check()(placed.out.fetch(), false);
  } catch (const WrongResult& wrong) {
    throw WrongResult(fmt::format("'{}' is wrong by '{}': {}", to_text(problem), kernel, wrong.what()));
  }
  const int rounds = std::clamp(static_cast<int>(seconds_per_problem / race_seconds(first)), 3, 101);
  const Samples samples = race({run}, rounds, rules)[0];
  return {to_text(problem), kernel, median(samples), flops_of(key) / median(samples) / 1e9,
          spread(samples),  error};
}

}  // namespace

void print_bench(const BuiltLibrary& library, const Workload& workload, bool is_json, std::ostream& out) {
  nlohmann::ordered_json objects = nlohmann::ordered_json::array();
  std::vector<std::vector<std::string>> rows{{"problem", "time", "GFLOP/s", "spread", "error", "kernel"}};
  const auto print = [&] { out << (is_json ? objects.dump(2) + '\n' : format_table(rows, "<>>>><")); };
  for (const WorkloadEntry& entry : workload) try {
      throw_if_interrupted();
      const auto [problem, kernel, seconds, gflops, spread, error] = time_problem(library, entry.problem);
      objects.push_back({{"problem", problem},
                         {"seconds", seconds},
                         {"gflops", gflops},
                         {"spread", spread},
                         {"error", error},
                         {"kernel", kernel}});
      rows.push_back({problem, format_seconds(seconds), fmt::format("{:.1f}", gflops),
                      fmt::format("{:.0f}%", 100 * spread), fmt::format("{:.0e}", error), kernel});
    } catch (const std::exception&) {
      if (!objects.empty()) print();
      throw;
    }
  print();
}

}  // namespace tilesmith
