// What the database answers.
#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/problem/text.h"
#include "tuner/database/database.h"

namespace tilesmith {
namespace {

constexpr std::string_view trial_columns =
    "t.id, t.schedule, t.generic, t.algorithm_version, t.halide_version, t.status, t.message, t.error";

const std::string select_winner = fmt::format(R"(
  SELECT {}, m.seconds, m.ratio, m.spread, m.cache, w.run
  FROM winners w JOIN trials t ON t.id = w.trial
  JOIN measurements m ON m.trial = w.trial AND m.run = w.run AND m.stage = 'final'
  WHERE w.problem = ? AND w.target = ?)",
                                              trial_columns);

Trial read_trial(const SQLite::Statement& row) {
  return {
      .schedule = parse_line(row.getColumn("schedule").getString()),
      .is_generic = row.getColumn("generic").getInt() != 0,
      .generators_version = row.getColumn("algorithm_version").getInt64(),
      .halide_version = row.getColumn("halide_version"),
      .id = row.getColumn("id"),
      .status = row.getColumn("status"),
      .message = row.getColumn("message"),
      .error = row.isColumnNull("error") ? std::nullopt : std::optional(row.getColumn("error").getDouble())};
}

Measurement read_measurement(const SQLite::Statement& row) {
  return {row.getColumn("seconds"), row.getColumn("ratio"), row.getColumn("spread"),
          parse_cache(row.getColumn("cache").getString())};
}

Target read_target(const SQLite::Statement& row) {
  return {row.getColumn("processor"), parse_isa(row.getColumn("isa").getString()), row.getColumn("threads")};
}

std::optional<Winner> find_winner(SQLite::Statement& row, const Problem& problem, const std::string& text,
                                  const Target& target, const std::string& target_name) {
  row.reset();
  SQLite::bind(row, text, target_name);
  if (!row.executeStep()) return std::nullopt;
  return Winner{problem, target, read_trial(row), read_measurement(row), row.getColumn("run")};
}

}  // namespace

std::vector<Target> Database::targets() const {
  SQLite::Statement rows(*sqlite_, "SELECT * FROM targets ORDER BY name");
  std::vector<Target> targets;
  while (rows.executeStep()) targets.push_back(read_target(rows));
  return targets;
}

std::vector<Problem> Database::problems() const {
  SQLite::Statement rows(*sqlite_, "SELECT text FROM problems ORDER BY text");
  std::vector<Problem> problems;
  while (rows.executeStep()) problems.push_back(parse_problem(rows.getColumn(0).getString()));
  return problems;
}

std::vector<MeasuredTrial> Database::trials(const Problem& problem, const Target& target,
                                            std::optional<Cache> cache, double most_generic_seconds) const {
  SQLite::Statement rows(*sqlite_, fmt::format(R"(
    WITH disturbed AS (
      SELECT m.run FROM trials t JOIN measurements m ON m.trial = t.id AND m.cache GLOB ?1
      WHERE t.problem = ?2 AND t.target = ?3 GROUP BY m.run HAVING avg(m.seconds / m.ratio > ?4) >= 0.2)
    SELECT {}, avg(m.seconds) AS seconds, avg(m.spread) AS spread, m.cache,
           coalesce(avg(m.ratio) FILTER (WHERE m.stage = 'final'), avg(m.ratio)) AS ratio
    FROM trials t LEFT JOIN measurements m ON m.trial = t.id AND m.cache GLOB ?1
      AND m.seconds / m.ratio <= ?4 AND m.run NOT IN disturbed
    WHERE t.problem = ?2 AND t.target = ?3 GROUP BY t.id, m.cache)",
                                               trial_columns));
  SQLite::bind(rows, std::string(cache ? to_text(cache_for(problem.key, *cache)) : "*"), to_text(problem),
               target.name(), most_generic_seconds);
  std::vector<MeasuredTrial> trials;
  while (rows.executeStep()) {
    const Trial trial = read_trial(rows);
    trials.push_back({trial, trial.has_failed() || rows.isColumnNull("ratio")
                                 ? std::nullopt
                                 : std::optional(read_measurement(rows))});
  }
  return trials;
}

std::vector<Trial> Database::by_least_time(const Problem& problem, const Target& target, Cache cache) const {
  SQLite::Statement rows(*sqlite_, fmt::format(R"(
    SELECT {} FROM trials t JOIN measurements m ON m.trial = t.id
    WHERE t.problem = ? AND t.target = ? AND m.cache = ? GROUP BY t.id ORDER BY min(m.seconds))",
                                               trial_columns));
  SQLite::bind(rows, to_text(problem), target.name(), std::string(to_text(cache_for(problem.key, cache))));
  std::vector<Trial> trials;
  while (rows.executeStep()) trials.push_back(read_trial(rows));
  return trials;
}

std::vector<Step> Database::steps(const Problem& problem, const Target& target) const {
  SQLite::Statement rows(*sqlite_, R"(
    SELECT run, elapsed, algorithm, iif(status IN ('ok', 'abandoned'), speedup, NULL) FROM search_progress
    WHERE problem = ? AND target = ? ORDER BY started, run, elapsed)");
  SQLite::bind(rows, to_text(problem), target.name());
  std::vector<Step> steps;
  while (rows.executeStep()) {
    steps.push_back({rows.getColumn(0), rows.getColumn(1), rows.getColumn(2),
                     rows.isColumnNull(3) ? std::nullopt : std::optional(rows.getColumn(3).getDouble())});
  }
  return steps;
}

std::optional<Roofline> Database::roofline(const Problem& problem, const Target& target) const {
  SQLite::Statement row(*sqlite_, R"(
    SELECT arithmetic_ratio, memory_ratio, flops_per_second, bytes_per_second FROM limits JOIN runs ON id = run
    WHERE problem = ? AND target = ? ORDER BY started DESC)");
  SQLite::bind(row, to_text(problem), target.name());
  if (!row.executeStep()) return std::nullopt;
  return Roofline{row.getColumn(0), row.getColumn(1), row.getColumn(2), row.getColumn(3)};
}

std::optional<Winner> Database::winner(const Problem& problem, const Target& target) const {
  SQLite::Statement row(*sqlite_, select_winner);
  return find_winner(row, problem, to_text(problem), target, target.name());
}

std::vector<Winner> Database::winners(
    const std::function<bool(const Problem&, const Target&)>& is_wanted) const {
  SQLite::Statement keys(
      *sqlite_,
      "SELECT problem, name, processor, isa, threads FROM winners JOIN targets ON name = target "
      "ORDER BY target, problem");
  SQLite::Statement row(*sqlite_, select_winner);
  std::vector<Winner> winners;
  while (keys.executeStep()) {
    const std::string text = keys.getColumn(0);
    const Problem problem = parse_problem(text);
    const Target target = read_target(keys);
    if (is_wanted && !is_wanted(problem, target)) continue;
    auto winner = find_winner(row, problem, text, target, keys.getColumn("name"));
    if (!winner)
      reject("cannot use the database {}: it is damaged, and lacks the winner of '{}'", sqlite_->getFilename(),
             text);
    winners.push_back(std::move(*winner));
  }
  return winners;
}

}  // namespace tilesmith
