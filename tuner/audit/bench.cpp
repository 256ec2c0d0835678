#include "tuner/audit/bench.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "runtime/problem/text.h"
#include "tuner/measure/sizes.h"
#include "tuner/measure/timing.h"
#include "tuner/system/interrupt.h"
#include "tuner/system/table.h"

namespace tilesmith {
namespace {

constexpr double seconds_per_problem = 0.2;

struct Timing {
  std::string problem, kernel;
  double seconds, gflops, spread, error;
};

Timing time_problem(const BuiltLibrary& library, const Problem& problem, const Problem& one) {
  const auto [operands, placed] = TimedCase(one);
  const auto [run, kernel] = library.plan(problem, one, operands, placed);
  double error = 0;
  try {
    error = library.verify(problem, one);
  } catch (const WrongResult& wrong) {
    throw WrongResult(fmt::format("'{}' is computed wrongly by '{}': {}", to_text(one), kernel, wrong.what()));
  }
  const RaceRules rules{stopwatch_for(one.key)};
  const int rounds =
      std::clamp(static_cast<int>(seconds_per_problem / race_seconds(*rules.stopwatch(run))), 3, 101);
  const Samples samples = race({run}, rounds, rules)[0];
  return {to_text(one),    kernel, median(samples), flops_of(one.key) / median(samples) / 1e9,
          spread(samples), error};
}

// Each problem with itself, and a range with its least size and the largest of each piece.
std::vector<std::pair<Problem, Problem>> calls_of(const Workload& workload) {
  std::vector<std::pair<Problem, Problem>> calls;
  for (const auto& [problem, count, name] : workload) {
    calls.emplace_back(problem, has_range(problem) ? at_size(problem, least_of(problem)) : problem);
    if (!has_range(problem)) continue;
    const std::vector<Problem> pieces = pieces_of(problem);
    for (const Problem& piece : std::views::reverse(pieces))
      calls.emplace_back(problem, at_size(problem, most_of(piece)));
  }
  return calls;
}

}  // namespace

void print_bench(const BuiltLibrary& library, const Workload& workload, bool is_json, std::ostream& out) {
  nlohmann::ordered_json objects = nlohmann::ordered_json::array();
  std::vector<std::vector<std::string>> rows{{"problem", "time", "GFLOP/s", "spread", "error", "kernel"}};
  const auto print = [&] { out << (is_json ? objects.dump(2) + '\n' : format_table(rows, "<>>>><")); };
  for (const auto& [whole, one] : calls_of(workload)) try {
      throw_if_interrupted();
      const auto [problem, kernel, seconds, gflops, spread, error] = time_problem(library, whole, one);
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

void print_model_races(const std::vector<ModelRace>& races, bool as_json, std::ostream& out) {
  auto objects = nlohmann::ordered_json::array();
  std::vector<std::vector<std::string>> rows{
      {"model", "inputs", "ONNX Runtime", "with Tilesmith", "speed", "difference"}};
  for (const auto& [model, inputs, stock_seconds, seconds, speedup, difference] : races) {
    objects.push_back({{"model", model},
                       {"inputs", inputs},
                       {"stock_seconds", stock_seconds},
                       {"seconds", seconds},
                       {"speedup", speedup},
                       {"difference", difference}});
    rows.push_back({model, inputs, format_seconds(stock_seconds), format_seconds(seconds),
                    fmt::format("{:.2f}x", speedup), difference});
  }
  out << (as_json ? objects.dump(2) + '\n' : format_table(rows, "<<>>>>"));
}

}  // namespace tilesmith
