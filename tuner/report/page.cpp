// Gathers the figures. Matplotlib draws them, in page_writer/.
#include "tuner/report/page.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "runtime/problem/text.h"
#include "tuner/import/text_file.h"
#include "tuner/library/tuned_table.h"
#include "tuner/report/filter.h"
#include "tuner/system/process.h"

namespace tilesmith {
namespace {

using nlohmann::json;

json layer_of(const Database& database, const WorkloadEntry& entry, const Winner& winner, size_t kernels) {
  const auto& [problem, target, trial, time, run] = winner;
  const Roofline roofline = database.roofline(problem, target).value_or(Roofline());
  // Each run goes on where the one before it stopped.
  json progress = json::array();
  double earlier = 0;
  const std::vector<Step> steps = database.steps(problem, target);
  for (size_t i = 0; i < steps.size(); ++i) {
    if (i > 0 && steps[i].run != steps[i - 1].run) earlier += steps[i - 1].elapsed;
    if (const auto speedup = steps[i].speedup) progress.push_back({earlier + steps[i].elapsed, *speedup});
  }
  return {
      {"name", kernels > 1 && !entry.name.empty() ? fmt::format("{}, up to {}", entry.name, most_of(problem))
                                                  : entry.name},
      {"problem", to_text(has_range(problem) ? problem : entry.problem)},
      {"count", static_cast<double>(entry.count) / static_cast<double>(kernels)},
      {"schedule", (trial.is_generic                   ? "(generic) "
                    : is_stale(problem, target, trial) ? "(stale) "
                                                       : "") +
                       to_text(trial.schedule)},
      {"before", time.seconds / time.ratio},
      {"after", time.seconds},
      {"flops", timed_flops(problem)},
      {"bytes", timed_bytes(problem)},
      {"peak", roofline.flops_per_second},
      {"bandwidth", roofline.bytes_per_second},
      {"progress", progress}};
}

json part_of(const Database& database, const Workload& workload, const Target& target,
             const std::vector<Winner>& winners) {
  json layers = json::array();
  json untuned = json::array();
  if (workload.empty()) {
    for (const Winner& winner : winners) layers.push_back(layer_of(database, {winner.problem}, winner, 1));
  }
  const TunedTable table(winners);
  for (const WorkloadEntry& entry : workload) {
    const std::vector<const Winner*> kernels = table.winners_for(entry.problem, target);
    for (const Winner* winner : kernels) layers.push_back(layer_of(database, entry, *winner, kernels.size()));
    if (kernels.empty()) untuned.push_back(to_text(entry.problem));
  }
  return {{"target", target.name()}, {"layers", layers}, {"untuned", untuned}};
}

}  // namespace

std::string report_page(const Database& database, const Workload& workload, const std::vector<Winner>& winners,
                        const Installation& installation) {
  std::map<Target, std::vector<Winner>> by_target;
  for (const Winner& winner : winners) by_target[winner.target].push_back(winner);
  json parts = json::array();
  for (const auto& [target, own] : by_target) parts.push_back(part_of(database, workload, target, own));
  const TemporaryFolder folder;
  write_file(folder.path() / "figures.json", parts.dump(-1, ' ', false, json::error_handler_t::replace));
  run_tool({installation.page_writer(), folder.path() / "figures.json", folder.path() / "page.html"});
  return read_file(folder.path() / "page.html");
}

bool is_report_page(const fs::path& file) {
  const std::vector<std::string> lines = read_lines(file);
  return lines[0] == "<!DOCTYPE html>" && std::ranges::any_of(lines, [](const std::string& line) {
           return line.find("<title>Tilesmith") != std::string::npos;
         });
}

}  // namespace tilesmith
