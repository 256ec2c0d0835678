// The commands that read the database, and merge into it.
#include <iostream>

#include "runtime/error.h"
#include "tuner/cli/commands.h"
#include "tuner/database/schedule_file.h"
#include "tuner/kit/merge.h"
#include "tuner/report/explanation.h"
#include "tuner/report/page.h"
#include "tuner/report/winners.h"
#include "tuner/search/generic_rules.h"
#include "tuner/search/renewal.h"

namespace tilesmith {
namespace {

void check_output(const Options& options) {
  if (!options.output) return;
  check_output_file(*options.output);
  if (is_sqlite(*options.output)) reject("cannot write {}: it is a database", *options.output);
  std::error_code unless_both_exist;
  for (const std::string& workload : options.workloads) {
    if (fs::equivalent(workload, *options.output, unless_both_exist))
      reject("cannot write {}: it is the workload", workload);
  }
}

void write_output(const Options& options, const std::string& text) {
  if (options.output) {
    replace_file(*options.output, text);
  } else {
    std::cout << text;
  }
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
    const std::vector<Winner> winners = filter_of(options, {entry}).winners(database);
    std::map<Target, std::vector<const Winner*>> candidates;
    for (const Winner& winner : winners) candidates[winner.target].push_back(&winner);
    std::vector<const Winner*> used;
    for (const auto& [target, own] : candidates)
      std::ranges::copy(kernels_of(entry.problem, own), std::back_inserter(used));
    for (const Winner* winner : used) std::cout << explain_winner(database, *winner, Installation()) << '\n';
    if (used.empty()) std::cout << explain_miss(database, entry.problem, Installation()) << '\n';
  }
  return 0;
}

int report_command(const Options& options) {
  const Workload workload = workload_of(options);
  check_output(options);
  const Database database(database_file(options), Database::Access::read);
  const std::vector<Winner> winners = filter_of(options, workload).winners(database);
  if (winners.empty()) reject("the database has no winner to report on");
  write_output(options, report_page(database, workload, winners, Installation()));
  std::cerr << fmt::format("Wrote {}\n", *options.output);
  return 0;
}

int export_command(const Options& options) {
  const Filter filter = filter_of(options, workload_of(options));
  check_output(options);
  if (options.schedules.empty() && !fs::exists(database_file(options)))
    reject("there is no {}; `tilesmith tune` creates it", database_file(options).string());
  std::vector<Winner> winners = recorded_winners(options);
  std::erase_if(winners, [&](const Winner& winner) { return !filter.admits(winner.problem, winner.target); });
  if (winners.empty()) reject("there is no winner to export");
  const Compiler compiler{Installation()};
  winners = renewed(winners, compiler, std::cerr);
  write_output(options,
               options.wants_rules ? improved_rules(winners, compiler, std::cerr) : to_schedule_file(winners));
  return 0;
}

int merge_command(const Options& options) {
  merge_sources(options.sources, database_file(options), std::cerr);
  return 0;
}

}  // namespace tilesmith
