#include "tuner/database/database.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>
#include <sqlite3.h>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/problem/text.h"
#include "tuner/database/content_name.h"
#include "tuner/database/schema.h"

namespace tilesmith {
namespace {

constexpr int lock_wait_ms = 120'000;

constexpr std::string_view trial_columns =
    "t.schedule, t.generic, t.algorithm_version, t.halide_version, t.status, t.message, t.error";

const std::string select_winners = fmt::format(R"(
  SELECT {}, m.seconds, m.ratio, m.spread, m.cache, w.problem, g.processor, g.isa, g.threads
  FROM winners w JOIN trials t ON t.id = w.trial JOIN targets g ON g.name = w.target
  JOIN measurements m ON m.trial = w.trial AND m.run = w.run AND m.stage = 'final')",
                                               trial_columns);

// A kernel's own fault outweighs a pass, which outweighs a failure that the machine may have caused.
const std::string weightier_status_stands = fmt::format(
    "ON CONFLICT DO UPDATE SET status = excluded.status, message = excluded.message, error = "
    "coalesce(excluded.error, error) "
    "WHERE status NOT IN {0} AND (excluded.status IN {0} OR (excluded.status = 'ok' AND status != 'ok'))",
    "('wrong', 'crashed')");

const std::string drop_failed_winners =
    "DELETE FROM main.winners WHERE (SELECT status FROM main.trials WHERE id = trial) != 'ok'";

const std::string merge_tables = fmt::format(R"(
  INSERT OR IGNORE INTO main.targets SELECT * FROM source.targets;
  INSERT OR IGNORE INTO main.problems SELECT * FROM source.problems;
  INSERT OR IGNORE INTO main.runs SELECT * FROM source.runs;
  INSERT INTO main.trials SELECT * FROM source.trials WHERE true {};
  {};
  INSERT OR REPLACE INTO main.winners
    SELECT new.* FROM source.winners new JOIN main.trials t ON t.id = new.trial AND t.status = 'ok'
    LEFT JOIN main.winners old ON old.problem = new.problem AND old.target = new.target
    WHERE old.trial IS NULL OR (
      NOT EXISTS (SELECT * FROM main.measurements WHERE trial = new.trial AND run = new.run AND stage = 'final')
      AND ((SELECT generic FROM main.trials WHERE id = old.trial)
        OR EXISTS (SELECT * FROM source.measurements WHERE trial = old.trial AND run = new.run AND stage = 'final')));
  INSERT OR IGNORE INTO main.measurements SELECT * FROM source.measurements;
)",
                                             weightier_status_stands, drop_failed_winners);

void execute(SQLite::Database& database, const std::string& sql, const auto&... values) {
  SQLite::Statement statement(database, sql);
  SQLite::bind(statement, values...);
  statement.exec();
}

Trial read_trial(const SQLite::Statement& row) {
  return {
      .schedule = parse_line(row.getColumn("schedule").getString()),
      .is_generic = row.getColumn("generic").getInt() != 0,
      .algorithm_version = row.getColumn("algorithm_version"),
      .halide_version = row.getColumn("halide_version"),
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

Winner read_winner(const SQLite::Statement& row) {
  return {parse_problem(row.getColumn("problem").getString()), read_target(row), read_trial(row),
          read_measurement(row)};
}

// Takes the write lock at once: a transaction that begins by reading may deadlock with another tuner's.
class WriteTransaction : public SQLite::Transaction {
 public:
  explicit WriteTransaction(SQLite::Database& database)
      : Transaction(database, SQLite::TransactionBehavior::IMMEDIATE) {}
};

}  // namespace

Database::Database(const fs::path& file, Access access) try {
  if (access == Access::read && !fs::exists(file)) reject("there is no such file; `tilesmith tune` creates it");
  // SQLite takes a one-byte file for an empty database.
  if (fs::is_regular_file(file) && fs::file_size(file) == 1) reject("it is not a Tilesmith database");
  // Even a reader asks to write, so that it can roll back a killed tuner's transaction. SQLite falls back to
  // read-only. The path is absolute so that no name has a special meaning.
  sqlite_ = std::make_unique<SQLite::Database>(
      fs::absolute(file).string(), SQLite::OPEN_READWRITE | (access == Access::read ? 0 : SQLite::OPEN_CREATE),
      lock_wait_ms);
  sqlite_->exec("PRAGMA foreign_keys = ON");
  if (access == Access::scratch) sqlite_->exec("PRAGMA synchronous = OFF");
  const bool is_ready = has_schema(*sqlite_);
  if (sqlite_->execAndGet("PRAGMA quick_check(1)").getString() != "ok") reject("it is damaged");
  if (access == Access::read) {
    if (!is_ready) reject("it is empty, not a Tilesmith database");
    return;
  }
  if (sqlite3_db_readonly(sqlite_->getHandle(), "main") != 0) reject("it is read-only");
  WriteTransaction transaction(*sqlite_);
  if (!has_schema(*sqlite_)) create_schema(*sqlite_);
  transaction.commit();
} catch (const SQLite::Exception& error) {
  const int code = error.getErrorCode();
  reject("cannot use the database {}: {}", file.string(),
         code == SQLITE_NOTADB     ? "it is not a Tilesmith database"
         : code == SQLITE_CORRUPT  ? "it is damaged or truncated"
         : code == SQLITE_READONLY ? "it or its folder is read-only"
         : code == SQLITE_CANTOPEN ? "it is a folder, or its folder is missing or not writable"
                                   : error.what());
} catch (const Error& error) {
  reject("cannot use the database {}: {}", file.string(), error.what());
}

Database::~Database() = default;

void Database::begin_run(const Run& run) {
  execute(*sqlite_, "INSERT OR IGNORE INTO runs VALUES (?, ?, ?)", run.id, run.started, run.tilesmith_version);
  run_ = run.id;
}

std::string Database::insert(const Problem& problem, const Target& target, const MeasuredTrial& measured,
                             const char* stage) {
  const auto& [trial, measurement] = measured;
  const std::string text = to_text(problem);
  const std::string schedule = to_text(trial.schedule);
  std::string id = content_name(fmt::format("{}|{}|{}|{}|{}|{}", text, target.name(), schedule,
                                            trial.is_generic, trial.algorithm_version, trial.halide_version));
  execute(*sqlite_, "INSERT OR IGNORE INTO targets VALUES (?, ?, ?, ?)", target.name(), target.processor,
          std::string(to_text(target.isa)), target.threads);
  execute(*sqlite_, "INSERT OR IGNORE INTO problems VALUES (?, ?, ?)", text,
          std::string(operation_of(problem.key).name), flops_of(problem.key));
  // SQLite stores NaN as NULL.
  execute(*sqlite_, "INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) " + weightier_status_stands,
          id, text, target.name(), trial.schedule.word, schedule, static_cast<int>(trial.is_generic),
          trial.algorithm_version, trial.halide_version, trial.status, trial.message,
          trial.error.value_or(std::numeric_limits<double>::quiet_NaN()), run_);
  if (trial.status != "ok") execute(*sqlite_, drop_failed_winners + " AND problem = ?", text);
  if (measurement) {
    execute(*sqlite_, "INSERT OR REPLACE INTO measurements VALUES (?, ?, ?, ?, ?, ?, ?)", id, run_, stage,
            std::string(to_text(measurement->cache)), measurement->seconds, measurement->ratio,
            measurement->spread);
  }
  return id;
}

void Database::record_trial(const Problem& problem, const Target& target, const MeasuredTrial& trial) {
  WriteTransaction transaction(*sqlite_);
  insert(problem, target, trial, "search");
  transaction.commit();
}

bool Database::record_final(const Problem& problem, const Target& target,
                            const std::vector<MeasuredTrial>& finalists, size_t fastest, bool displaces) {
  WriteTransaction transaction(*sqlite_);
  std::vector<std::string> ids;
  ids.reserve(finalists.size());
  for (const MeasuredTrial& finalist : finalists) ids.push_back(insert(problem, target, finalist, "final"));
  const auto standing = winner(problem, target);
  const auto is_standing = [&](const MeasuredTrial& finalist) {
    return finalist.measurement && !finalist.trial.is_generic &&
           finalist.trial.schedule == standing->trial.schedule;
  };
  const bool is_decided = displaces || !standing || standing->trial.is_generic ||
                          is_stale(problem, standing->trial) || std::ranges::any_of(finalists, is_standing);
  if (is_decided) {
    execute(*sqlite_,
            "INSERT OR REPLACE INTO winners SELECT problem, target, id, ? FROM trials WHERE id = ? AND status "
            "= 'ok'",
            run_, ids[fastest]);
  }
  transaction.commit();
  return is_decided;
}

void Database::merge(const Database& source) {
  if (fs::equivalent(source.sqlite_->getFilename(), sqlite_->getFilename())) return;
  const std::vector<Winner> arriving = source.winners();
  execute(*sqlite_, "ATTACH ? AS source", source.sqlite_->getFilename());
  {
    WriteTransaction transaction(*sqlite_);
    for (const Winner& newer : arriving) {
      const auto standing = winner(newer.problem, newer.target);
      if (standing && is_stale(standing->problem, standing->trial) && !is_stale(newer.problem, newer.trial)) {
        execute(*sqlite_, "DELETE FROM main.winners WHERE problem = ? AND target = ?", to_text(newer.problem),
                newer.target.name());
      }
    }
    sqlite_->exec(merge_tables);
    transaction.commit();
  }
  sqlite_->exec("DETACH source");
}

std::vector<Target> Database::targets() const {
  SQLite::Statement rows(*sqlite_, "SELECT * FROM targets ORDER BY name");
  std::vector<Target> targets;
  while (rows.executeStep()) targets.push_back(read_target(rows));
  return targets;
}

std::vector<MeasuredTrial> Database::trials(const Problem& problem, const Target& target, Cache cache) const {
  SQLite::Statement rows(*sqlite_, fmt::format(R"(
    SELECT {}, avg(m.seconds) AS seconds, avg(m.spread) AS spread, m.cache,
           coalesce(avg(m.ratio) FILTER (WHERE m.stage = 'final'), avg(m.ratio)) AS ratio
    FROM trials t LEFT JOIN measurements m ON m.trial = t.id AND m.cache = ?
    WHERE t.problem = ? AND t.target = ? GROUP BY t.id)",
                                               trial_columns));
  SQLite::bind(rows, std::string(to_text(cache_for(problem.key, cache))), to_text(problem), target.name());
  std::vector<MeasuredTrial> trials;
  while (rows.executeStep()) {
    const Trial trial = read_trial(rows);
    trials.push_back({trial, trial.status == "ok" && !rows.isColumnNull("ratio")
                                 ? std::optional(read_measurement(rows))
                                 : std::nullopt});
  }
  return trials;
}

std::optional<Winner> Database::winner(const Problem& problem, const Target& target) const {
  SQLite::Statement row(*sqlite_, select_winners + " WHERE w.problem = ? AND w.target = ?");
  SQLite::bind(row, to_text(problem), target.name());
  return row.executeStep() ? std::optional(read_winner(row)) : std::nullopt;
}

std::vector<Winner> Database::winners() const {
  SQLite::Statement rows(*sqlite_, select_winners + " ORDER BY w.target, w.problem");
  std::vector<Winner> winners;
  while (rows.executeStep()) winners.push_back(read_winner(rows));
  return winners;
}

}  // namespace tilesmith
