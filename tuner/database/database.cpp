#include "tuner/database/database.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>
#include <sqlite3.h>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/problem/text.h"
#include "tuner/database/schema.h"

namespace tilesmith {
namespace {

constexpr int lock_wait_ms = 120'000;

constexpr std::string_view trial_columns =
    "t.schedule, t.generic, t.algorithm_version, t.halide_version, t.status, t.message, t.error";

const std::string select_winners = fmt::format(R"(
  SELECT {}, m.seconds, m.ratio, m.spread, w.problem, g.cpu, g.isa, g.threads
  FROM winners w JOIN trials t ON t.id = w.trial JOIN targets g ON g.name = w.target
  JOIN measurements m ON m.trial = w.trial AND m.run = w.run AND m.stage = 'final')",
                                               trial_columns);

void execute(SQLite::Database& database, const char* sql, const auto&... values) {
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
  return {row.getColumn("seconds"), row.getColumn("ratio"), row.getColumn("spread")};
}

Winner read_winner(const SQLite::Statement& row) {
  return {parse_problem(row.getColumn("problem").getString()),
          {row.getColumn("cpu"), parse_isa(row.getColumn("isa").getString()), row.getColumn("threads")},
          read_trial(row),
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
      fs::absolute(file).string(), SQLite::OPEN_READWRITE | (access == Access::write ? SQLite::OPEN_CREATE : 0),
      lock_wait_ms);
  sqlite_->exec("PRAGMA foreign_keys = ON");
  const bool is_ready = has_schema(*sqlite_);
  if (access == Access::read) {
    if (!is_ready) reject("it is empty, not a Tilesmith database");
    return;
  }
  if (sqlite_->execAndGet("PRAGMA quick_check(1)").getString() != "ok") reject("it is damaged");
  WriteTransaction transaction(*sqlite_);
  if (!has_schema(*sqlite_)) create_schema(*sqlite_);
  run_ = sqlite_->execAndGet("SELECT lower(hex(randomblob(12)))").getString();
  execute(*sqlite_, "INSERT INTO runs VALUES (?, strftime('%Y-%m-%dT%H:%M:%fZ'), ?)", run_, TILESMITH_VERSION);
  transaction.commit();
} catch (const SQLite::Exception& error) {
  const int code = error.getErrorCode();
  reject("cannot use the database {}: {}", file.string(),
         code == SQLITE_NOTADB     ? "it is not a Tilesmith database"
         : code == SQLITE_CORRUPT  ? "it is damaged or truncated"
         : code == SQLITE_CANTOPEN ? "it is a folder, or its folder is missing or not writable"
                                   : error.what());
} catch (const Error& error) {
  reject("cannot use the database {}: {}", file.string(), error.what());
}

Database::~Database() = default;

std::string Database::insert(const Problem& problem, const Target& target, const MeasuredTrial& measured,
                             const char* stage) {
  const auto& [trial, measurement] = measured;
  const std::string text = to_text(problem);
  const std::string schedule = to_text(trial.schedule);
  std::string id = content_name(fmt::format("{}|{}|{}|{}|{}|{}", text, target.name(), schedule,
                                            trial.is_generic, trial.algorithm_version, trial.halide_version));
  execute(*sqlite_, "INSERT OR IGNORE INTO targets VALUES (?, ?, ?, ?)", target.name(), target.cpu,
          std::string(to_text(target.isa)), target.threads);
  execute(*sqlite_, "INSERT OR IGNORE INTO problems VALUES (?, ?, ?)", text,
          std::string(operation_of(problem.key).name), flops_of(problem.key));
  // A failure replaces an earlier success, and never the other way round. SQLite stores NaN as NULL.
  execute(*sqlite_,
          "INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
          "SET status = excluded.status, message = excluded.message WHERE excluded.status != 'ok'",
          id, text, target.name(), trial.schedule.word, schedule, static_cast<int>(trial.is_generic),
          trial.algorithm_version, trial.halide_version, trial.status, trial.message,
          trial.error.value_or(std::numeric_limits<double>::quiet_NaN()), run_);
  if (trial.status != "ok") execute(*sqlite_, "DELETE FROM winners WHERE trial = ?", id);
  if (measurement) {
    execute(*sqlite_, "INSERT OR REPLACE INTO measurements VALUES (?, ?, ?, 'warm', ?, ?, ?)", id, run_, stage,
            measurement->seconds, measurement->ratio, measurement->spread);
  }
  return id;
}

void Database::record_trial(const Problem& problem, const Target& target, const MeasuredTrial& trial) {
  WriteTransaction transaction(*sqlite_);
  insert(problem, target, trial, "search");
  transaction.commit();
}

void Database::record_final(const Problem& problem, const Target& target,
                            const std::vector<MeasuredTrial>& finalists, size_t winner) {
  WriteTransaction transaction(*sqlite_);
  for (size_t i = 0; i < finalists.size(); ++i) {
    const std::string id = insert(problem, target, finalists[i], "final");
    if (i == winner)
      execute(*sqlite_, "INSERT OR REPLACE INTO winners VALUES (?, ?, ?, ?)", to_text(problem), target.name(),
              id, run_);
  }
  transaction.commit();
}

std::vector<MeasuredTrial> Database::trials(const Problem& problem, const Target& target) const {
  SQLite::Statement rows(*sqlite_, fmt::format(R"(
    SELECT {}, avg(m.seconds) AS seconds, avg(m.spread) AS spread,
           coalesce(avg(m.ratio) FILTER (WHERE m.stage = 'final'), avg(m.ratio)) AS ratio
    FROM trials t LEFT JOIN measurements m ON m.trial = t.id
    WHERE t.problem = ? AND t.target = ? GROUP BY t.id)",
                                               trial_columns));
  SQLite::bind(rows, to_text(problem), target.name());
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
