// The commands that read the database, and merge into it.
#include <iostream>

#include "runtime/error.h"
#include "tuner/cli/commands.h"
#include "tuner/database/schedule_file.h"
#include "tuner/kit/merge.h"
#include "tuner/library/tuned_table.h"
#include "tuner/report/explanation.h"
#include "tuner/report/page.h"
#include "tuner/report/winners.h"
#include "tuner/search/renewal.h"
#include "tuner/system/output_file.h"

namespace tilesmith {
namespace {

const FileKind schedule_file{"a schedule file", [](const fs::path& file) {
                               read_schedule_file(file);
                               return is_schedule_file(file);
                             }};

// The file's own winners stay, but for the problems and targets that `winners` have.
std::vector<Winner> joined_with(const OutputFile& file, std::vector<Winner> winners) {
  if (!file.has_contents()) return winners;
  std::vector<Winner> kept = not_covered_by(winners, read_schedule_file(file.path()));
  if (!kept.empty())
    std::cerr << fmt::format("Kept the {} winner(s) that {} has for other problems or machines.\n", kept.size(),
                             file.path().string());
  std::ranges::move(kept, std::back_inserter(winners));
  return winners;
}

}  // namespace

int query_command(const Options& options) {
  const Workload workload = workload_of(options);
  const Filter filter = filter_of(options, workload);
  const Format format = options.json ? Format::json : options.csv ? Format::csv : Format::table;
  if (options.wants_trials && workload.empty()) reject("--trials needs a problem");
  const Database database(database_file(options), Database::Access::browse);
  bool is_empty = false;
  if (options.wants_trials) {
    const std::vector<PlacedTrial> trials = filter.trials(database);
    is_empty = trials.empty();
    std::cout << format_trials(trials, format);
  } else {
    const std::vector<Winner> winners = filter.winners(database);
    is_empty = winners.empty();
    std::cout << format_winners(winners, format);
  }
  if (!is_empty) return 0;
  std::cerr << fmt::format("The database has no {}{}.\n", options.wants_trials ? "trial" : "winner",
                           workload.empty() ? (filter.is_open() ? "s" : " that matches") : " for that problem");
  if (workload.size() == 1) std::cerr << nearest_tuned(database, workload[0].problem);
  return 0;
}

int explain_command(const Options& options) {
  const Workload workload = workload_of(options);
  const Database database(database_file(options), Database::Access::browse);
  for (const WorkloadEntry& entry : workload) {
    std::map<Target, std::vector<Winner>> by_target;
    for (const Winner& winner : filter_of(options, {entry}).winners(database))
      by_target[winner.target].push_back(winner);
    std::string text;
    for (const auto& [target, winners] : by_target) {
      const TunedTable table(winners);
      for (const Winner* winner : table.winners_for(entry.problem, target))
        text += explain_winner(database, *winner, Installation()) + '\n';
    }
    std::cout << (text.empty() ? explain_miss(database, entry.problem, Installation()) + '\n' : text);
  }
  return 0;
}

int report_command(const Options& options) {
  const Workload workload = workload_of(options);
  const OutputFile output(*options.output, {"a report", is_report_page});
  const Database database(database_file(options), Database::Access::read);
  const std::vector<Winner> winners = filter_of(options, workload).winners(database);
  if (winners.empty()) reject("the database has no winner to report on");
  output.write(report_page(database, workload, winners, Installation()));
  std::cerr << fmt::format("Wrote {}\n", *options.output);
  return 0;
}

int export_command(const Options& options) {
  const Filter filter = filter_of(options, workload_of(options));
  std::optional<OutputFile> output;
  if (options.output) output.emplace(*options.output, schedule_file);
  if (options.schedules.empty() && !fs::exists(database_file(options)))
    reject("there is no {}; `tilesmith tune` creates it", database_file(options).string());
  std::vector<Winner> winners = recorded_winners(options);
  std::erase_if(winners, [&](const Winner& winner) { return !filter.admits(winner.problem, winner.target); });
  if (winners.empty()) reject("there is no winner to export");
  const Compiler compiler{Installation()};
  winners = renewed(winners, compiler, WhenBusy::all_rivals, std::cerr);
  if (output) {
    output->update([&] { return to_schedule_file(joined_with(*output, winners)); });
  } else {
    std::cout << to_schedule_file(winners);
  }
  return 0;
}

int merge_command(const Options& options) {
  merge_sources(options.sources, database_file(options), std::cerr);
  return 0;
}

}  // namespace tilesmith
