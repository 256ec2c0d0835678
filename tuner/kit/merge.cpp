#include <fstream>
#include <list>

#include "runtime/error.h"
#include "tuner/kit/format.h"
#include "tuner/kit/kit.h"
#include "tuner/workload/text_file.h"

namespace tilesmith {
namespace {

bool is_sqlite(const fs::path& file) {
  std::string start;
  std::getline(std::ifstream(file), start, '\0');
  return start == "SQLite format 3";
}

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
  std::list<Database> opened;
  for (const fs::path source : sources) {
    if (is_sqlite(source)) {
      opened.emplace_back(source, Database::Access::read);
    } else {
      Database& converted =
          opened.emplace_back(folder.path() / std::to_string(opened.size()), Database::Access::scratch);
      read_results(fs::is_directory(source) ? source / results_name : source, converted, log);
    }
  }
  Database target(database, Database::Access::write);
  for (size_t i = 0; const Database& source : opened) {
    target.merge(source);
    for (const Target& merged : source.targets())
      log << fmt::format("Merged {}: {}\n", sources[i], merged.name());
    ++i;
  }
}

}  // namespace tilesmith
