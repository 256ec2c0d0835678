#include "tuner/kit/merge.h"

#include "runtime/error.h"
#include "tuner/database/schedule_file.h"
#include "tuner/import/text_file.h"
#include "tuner/kit/format.h"
#include "tuner/search/renewal.h"

namespace tilesmith {
namespace {

void read_results(const fs::path& file, Database& database, std::ostream& log) {
  const std::vector<std::string> lines = read_lines(file);
  bool is_empty = true;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (lines[i].find_first_not_of(" \t") == std::string::npos) continue;
    ResultLine line;
    try {
      line = parse_result_line(lines[i]);
    } catch (const Error& error) {
      // A kit ends each line, so one without an end was cut short.
      if (i + 1 < lines.size() || is_empty) reject("{}:{}: {}", file.string(), i + 1, error.what());
      log << fmt::format("{}:{}: left out the last line, which is cut short.\n", file.string(), i + 1);
      return;
    }
    is_empty = false;
    database.begin_run(line.run);
    if (line.winner) {
      database.record_final(line.problem, line.target, line.results, *line.winner);
    } else {
      for (const MeasuredTrial& result : line.results) database.record_trial(line.problem, line.target, result);
    }
  }
  if (is_empty) reject("{} holds no results", file.string());
}

}  // namespace

void merge_sources(const std::vector<std::string>& sources, const fs::path& database, std::ostream& log) {
  const TemporaryFolder folder;
  // Every source is read before any is merged. Each has a name and a database.
  std::vector<std::pair<std::string, fs::path>> checked;
  std::vector<Winner> claims;
  for (const fs::path source : sources) {
    if (is_sqlite(source)) {
      const Database sound(checked.emplace_back(source, source).second, Database::Access::read);
    } else if (is_schedule_file(source)) {
      std::ranges::move(read_schedule_file(source), std::back_inserter(claims));
    } else {
      Database results(checked.emplace_back(source, folder.path() / std::to_string(checked.size())).second,
                       Database::Access::scratch);
      read_results(fs::is_directory(source) ? source / results_name : source, results, log);
    }
  }
  Database target(database, Database::Access::write);
  for (const auto& [name, file] : checked) {
    const Database source(file, Database::Access::browse);
    target.merge(source);
    for (const Target& merged : source.targets()) log << fmt::format("Merged {}: {}\n", name, merged.name());
  }
  if (claims.empty()) return;
  target.begin_run(new_run());
  const std::vector<Winner> foreign =
      settle_claims(claims, Compiler(Installation()), target, WhenBusy::all_rivals, log);
  if (!foreign.empty())
    log << fmt::format(
        "Left out {} schedule(s), which cannot be timed here. `build --schedules` takes "
        "them.\n",
        foreign.size());
}

}  // namespace tilesmith
