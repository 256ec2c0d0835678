#include "tuner/report/winners.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "runtime/cpu.h"
#include "runtime/problem/text.h"
#include "tuner/report/table.h"

namespace tilesmith {

std::string winners_table(const std::vector<Winner>& winners) {
  std::string text;
  for (auto winner = winners.begin(); winner != winners.end();) {
    const std::string target = winner->target.name();
    std::vector<std::vector<std::string>> rows{
        {"problem", "time", "cache", "GFLOP/s", "vs generic", "error", "schedule"}};
    for (; winner != winners.end() && winner->target.name() == target; ++winner) {
      const Trial& trial = winner->trial;
      rows.push_back({to_text(winner->problem), format_seconds(winner->measurement.seconds),
                      std::string(to_text(winner->measurement.cache)), fmt::format("{:.1f}", winner->gflops()),
                      fmt::format("{:.2f}x", 1 / winner->measurement.ratio),
                      fmt::format("{:.1e}", trial.error.value_or(0)),
                      fmt::format("{}{}{}", is_stale(winner->problem, trial) ? "(stale) " : "",
                                  trial.is_generic ? "(generic) " : "", to_text(trial.schedule))});
    }
    text += fmt::format("{}Winners on {}\n{}", text.empty() ? "" : "\n", target, format_table(rows, "<><>>><"));
  }
  return text;
}

std::string winners_json(const std::vector<Winner>& winners) {
  auto array = nlohmann::ordered_json::array();
  for (const Winner& winner : winners) {
    const auto& [problem, target, trial, measurement] = winner;
    array.push_back({{"problem", to_text(problem)},
                     {"algorithm", trial.schedule.word},
                     {"schedule", to_text(trial.schedule)},
                     {"target", target.name()},
                     {"processor", target.processor},
                     {"isa", to_text(target.isa)},
                     {"threads", target.threads},
                     {"seconds", measurement.seconds},
                     {"gflops", winner.gflops()},
                     {"error", trial.error.value_or(0)},
                     {"speedup", 1 / measurement.ratio},
                     {"spread", measurement.spread},
                     {"cache", to_text(measurement.cache)},
                     {"generic", trial.is_generic},
                     {"stale", is_stale(problem, trial)}});
  }
  return array.dump(2) + "\n";
}

}  // namespace tilesmith
