// tilesmith-timer: gives the selector's fitter its data. It reads a workload from its input, and prints a line
// of JSON for each problem. scripts/refit runs it.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

#include "runtime/cpu.h"
#include "runtime/dispatch.h"
#include "runtime/problem/text.h"
#include "runtime/selector.h"
#include "tuner/compile/compiler.h"
#include "tuner/measure/testbed.h"
#include "tuner/workload/workload.h"

namespace tilesmith {
namespace {

using nlohmann::json;
using Kernels = std::vector<const KernelSpec*>;
using Times = std::map<const KernelSpec*, double>;

// Many problems with a little noise teach more than a few without.
constexpr double sample_seconds = 1e-4;
constexpr int final_rounds = 3;
constexpr double close_behind = 1.4;  // Times the fastest. Only these reach the final.
constexpr double quick_flops = 1e7;   // Above this, one round chooses them.

Kernels legal_kernels(const Catalogue& catalogue, const Problem& problem, Isa isa) {
  Kernels kernels;
  for (const KernelSpec& kernel : catalogue.kernels()) {
    if (tier_of(kernel.serves.isa) == tier_of(isa) && can_serve(kernel.serves, problem, isa))
      kernels.push_back(&kernel);
  }
  return kernels;
}

Kernels within(double factor, const Times& times) {
  const double least = std::ranges::min(times | std::views::values);
  Kernels kernels;
  for (const auto& [kernel, seconds] : times) {
    if (seconds <= factor * least) kernels.push_back(kernel);
  }
  return kernels;
}

Times time_kernels(const Kernels& kernels, const Problem& problem, int threads, const Compiler& compiler,
                   Cache cache = Cache::warm) {
  Testbed testbed(problem, threads, cache);
  TimedTeam team(threads);
  Times times;
  const auto race = [&](const Kernels& entrants, int rounds) {
    std::vector<Loadable> loadables;
    for (const KernelSpec* kernel : entrants) loadables.push_back(compiler.loadable(*kernel));
    const std::vector<Samples> samples = testbed.race(loadables, rounds, team, sample_seconds);
    for (size_t i = 0; i < entrants.size(); ++i) times[entrants[i]] = std::ranges::min(samples[i]);
  };
  race(kernels, flops_of(problem.key) < quick_flops ? final_rounds : 1);
  if (const Kernels close = within(close_behind, times); close.size() > 1) race(close, final_rounds);
  return times;
}

json nanoseconds(const Times& times) {
  json by_name;
  for (const auto& [kernel, seconds] : times) by_name[kernel->name] = std::round(seconds * 1e10) / 10;
  return by_name;
}

// By the count of threads: one, and all if the problem is large enough to share. Weights are also timed cold,
// on one.
json timings_of(const Problem& problem, const Kernels& kernels, const Compiler& compiler) {
  const Times alone = time_kernels(kernels, problem, 1, compiler);
  json timings{{"1", nanoseconds(alone)}};
  const int threads = host_threads();
  if (threads > 1 && flops_of(problem.key) >= 4 * multiply_adds_per_thread)
    timings[std::to_string(threads)] =
        nanoseconds(time_kernels(within(threads, alone), problem, threads, compiler));
  if (cache_for(problem.key, Cache::cold) == Cache::cold)
    timings["cold"] = nanoseconds(time_kernels(within(2, alone), problem, 1, compiler, Cache::cold));
  return {{"problem", to_text(problem)}, {"nanoseconds", timings}};
}

json description_of(const Problem& problem, const Kernels& kernels) {
  const Operation& operation = operation_of(problem.key);
  json description{{"family", operation.name}, {"legal", json::array()}, {"strict", json::array()}};
  Line line = spelled_out(problem);
  // The 16-bit types have kernels of the same names, and share a selector.
  if (is_16_bit(input_type(problem.key))) line.set("type", "bf16..f16");
  for (const char* key : {"type", "layout"}) {
    if (const std::string* value = line.find(key))
      description["family"] = fmt::format("{} {}={}", description["family"].get<std::string>(), key, *value);
  }
  for (const Feature& feature : operation.features)
    description["features"][feature.name] = selector_input(feature, problem.key);
  for (const KernelSpec* kernel : kernels) {
    description["legal"].push_back(kernel->name);
    if (kernel->serves.accuracy == Accuracy::strict) description["strict"].push_back(kernel->name);
  }
  return description;
}

}  // namespace
}  // namespace tilesmith

int main(int argc, char** argv) try {
  using namespace tilesmith;
  std::string isa(to_text(host_isa()));
  bool describes = false;
  bool names_isa = false;
  CLI::App app("Times each generic kernel that may serve a problem.");
  app.add_option("--isa", isa);
  app.add_flag("--describe", describes, "Time nothing: give each problem's features and legal kernels");
  app.add_flag("--which-isa", names_isa, "Only print the instruction set");
  CLI11_PARSE(app, argc, argv);
  if (names_isa) return std::cout << to_text(tier_of(parse_isa(isa))) << '\n', 0;
  if (!describes && !can_run(host_isa(), parse_isa(isa)))
    throw std::runtime_error("this CPU cannot run " + isa);

  const Compiler compiler{Installation()};
  const Catalogue catalogue(compiler.installation());
  for (std::string line; std::getline(std::cin, line);) {
    if (parse_line(line).word.empty()) continue;
    const Problem problem = read_workload({line}).at(0).problem;
    const Isa features = describes ? parse_isa(isa) | Isa::extensions : with_host_extensions(parse_isa(isa));
    const Kernels kernels = legal_kernels(catalogue, problem, features);
    try {
      std::cout << (describes ? description_of(problem, kernels) : timings_of(problem, kernels, compiler))
                << '\n';
    } catch (const MachineBusy& busy) {
      std::cerr << fmt::format("'{}' {}\n", line, busy.what());
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "tilesmith-timer: " << error.what() << '\n';
  return 1;
}
