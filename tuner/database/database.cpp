// Opening and writing. queries.cpp has the reading.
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

// A kernel's own fault outweighs a pass, then comes being abandoned, and last a failure that the machine may
// have caused.
const std::string weightier_status_stands = fmt::format(
    "ON CONFLICT DO UPDATE SET status = excluded.status, message = excluded.message, error = "
    "coalesce(excluded.error, error) "
    "WHERE status NOT IN {0} AND (excluded.status IN {0} OR (excluded.status IN ('ok', 'abandoned') AND status "
    "!= 'ok'))",
    "('wrong', 'crashed')");

const std::string drop_failed_winners =
    "DELETE FROM main.winners WHERE (SELECT status FROM main.trials WHERE id = trial) != 'ok'";

const std::string merge_tables = fmt::format(R"(
  INSERT OR IGNORE INTO main.targets SELECT * FROM source.targets;
  INSERT OR IGNORE INTO main.problems SELECT * FROM source.problems WHERE text IN wanted;
  INSERT OR IGNORE INTO main.runs SELECT * FROM source.runs;
  INSERT INTO main.trials SELECT * FROM source.trials WHERE problem IN wanted {};
  {};
  INSERT OR REPLACE INTO main.winners
    SELECT new.* FROM source.winners new JOIN main.trials t ON t.id = new.trial AND t.status = 'ok' AND t.problem IN wanted
    LEFT JOIN main.winners old ON old.problem = new.problem AND old.target = new.target
    WHERE old.trial IS NULL OR (
      NOT EXISTS (SELECT * FROM main.measurements WHERE trial = new.trial AND run = new.run AND stage = 'final')
      AND ((SELECT generic FROM main.trials WHERE id = old.trial)
        OR EXISTS (SELECT * FROM source.measurements WHERE trial = old.trial AND run = new.run AND stage = 'final')));
  INSERT OR IGNORE INTO main.measurements
    SELECT m.* FROM source.trials t JOIN source.measurements m ON m.trial = t.id WHERE t.problem IN wanted;
)",
                                             weightier_status_stands, drop_failed_winners);

const std::string merge_second_version = R"(
  INSERT OR IGNORE INTO main.steps
    SELECT s.* FROM source.trials t JOIN source.steps s ON s.trial = t.id WHERE t.problem IN wanted;
  INSERT OR IGNORE INTO main.limits SELECT * FROM source.limits WHERE problem IN wanted;
)";

void execute(SQLite::Database& database, const std::string& sql, const auto&... values) {
  SQLite::Statement statement(database, sql);
  SQLite::bind(statement, values...);
  statement.exec();
}

}  // namespace

bool is_sqlite(const fs::path& file) { return file_begins_with(file, "SQLite format 3"); }

Database::Database(const fs::path& file, Access access) try {
  const bool is_reader = access <= Access::read;
  if (is_reader && !fs::exists(file)) reject("there is no such file; `tilesmith tune` creates it");
  // SQLite takes a one-byte file for an empty database.
  if (fs::is_regular_file(file) && fs::file_size(file) == 1) reject("it is not a Tilesmith database");
  // Even a reader asks to write, so that it can roll back a killed tuner's transaction. SQLite falls back to
  // read-only. The path is absolute so that no name has a special meaning.
  sqlite_ = std::make_unique<SQLite::Database>(fs::absolute(file).string(),
                                               SQLite::OPEN_READWRITE | (is_reader ? 0 : SQLite::OPEN_CREATE),
                                               lock_wait_ms);
  sqlite_->exec("PRAGMA foreign_keys = ON");
  if (access == Access::scratch) sqlite_->exec("PRAGMA synchronous = OFF");
  if (version_of(*sqlite_) == 0 && is_reader) reject("it is empty, not a Tilesmith database");
  const char* check = access == Access::browse ? "PRAGMA quick_check(winners)" : "PRAGMA quick_check(1)";
  if (sqlite_->execAndGet(check).getString() != "ok") reject("it is damaged");
  if (is_reader) {
    migrate_in_memory(*sqlite_);
    return;
  }
  if (sqlite3_db_readonly(sqlite_->getHandle(), "main") != 0) reject("it is read-only");
  write([&] { migrate(*sqlite_); });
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

void Database::write(const std::function<void()>& statements) try {
  // It takes the write lock at once: a transaction that begins by reading may deadlock with another tuner's.
  SQLite::Transaction transaction(*sqlite_, SQLite::TransactionBehavior::IMMEDIATE);
  statements();
  transaction.commit();
} catch (const SQLite::Exception& error) {
  if (error.getErrorCode() != SQLITE_FULL && error.getErrorCode() != SQLITE_IOERR) throw;
  throw std::runtime_error(
      fmt::format("cannot write {}: {}. What it held is kept", sqlite_->getFilename(), error.what()));
}

void Database::begin_run(const Run& run) {
  write([&] {
    execute(*sqlite_, "INSERT OR IGNORE INTO runs VALUES (?, ?, ?)", run.id, run.started,
            run.tilesmith_version);
  });
  run_ = run.id;
}

void Database::insert(const Problem& problem, const Target& target) {
  execute(*sqlite_, "INSERT OR IGNORE INTO targets VALUES (?, ?, ?, ?)", target.name(), target.processor,
          std::string(to_text(target.isa)), target.threads);
  execute(*sqlite_, "INSERT OR IGNORE INTO problems VALUES (?, ?, ?)", to_text(problem),
          std::string(operation_of(problem.key).name), timed_flops(problem));
}

std::string Database::insert(const Problem& problem, const Target& target, const MeasuredTrial& measured,
                             const char* stage) {
  const auto& [trial, measurement] = measured;
  const std::string text = to_text(problem);
  const std::string schedule = to_text(trial.schedule);
  std::string id = trial_id(problem, target, trial);
  insert(problem, target);
  // SQLite stores NaN as NULL.
  execute(*sqlite_, "INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) " + weightier_status_stands,
          id, text, target.name(), trial.schedule.word, schedule, static_cast<int>(trial.is_generic),
          trial.generators_version, trial.halide_version, trial.status, trial.message,
          trial.error.value_or(std::numeric_limits<double>::quiet_NaN()), run_);
  // Another build may have recorded the same code.
  execute(*sqlite_, "UPDATE trials SET algorithm_version = ? WHERE id = ?", trial.generators_version, id);
  if (trial.has_failed()) execute(*sqlite_, drop_failed_winners + " AND problem = ?", text);
  if (measurement) {
    execute(*sqlite_, "INSERT OR REPLACE INTO measurements VALUES (?, ?, ?, ?, ?, ?, ?)", id, run_, stage,
            std::string(to_text(measurement->cache)), measurement->seconds, measurement->ratio,
            measurement->spread);
  }
  return id;
}

void Database::record_trial(const Problem& problem, const Target& target, const MeasuredTrial& trial,
                            std::optional<double> elapsed) {
  write([&] {
    const std::string id = insert(problem, target, trial, "search");
    if (elapsed) execute(*sqlite_, "INSERT OR IGNORE INTO steps VALUES (?, ?, ?)", id, run_, *elapsed);
  });
}

void Database::record_roofline(const Problem& problem, const Target& target, const Roofline& roofline) {
  write([&] {
    insert(problem, target);
    execute(*sqlite_, "INSERT OR REPLACE INTO limits VALUES (?, ?, ?, ?, ?, ?, ?)", to_text(problem),
            target.name(), run_, roofline.arithmetic_ratio, roofline.memory_ratio, roofline.flops_per_second,
            roofline.bytes_per_second);
  });
}

bool Database::record_final(const Problem& problem, const Target& target,
                            const std::vector<MeasuredTrial>& finalists, size_t fastest, bool displaces) {
  bool is_decided = false;
  write([&] {
    std::vector<std::string> ids;
    ids.reserve(finalists.size());
    for (const MeasuredTrial& finalist : finalists) ids.push_back(insert(problem, target, finalist, "final"));
    const auto standing = winner(problem, target);
    const auto is_standing = [&](const MeasuredTrial& finalist) {
      return finalist.measurement && !finalist.trial.is_generic &&
             finalist.trial.schedule == standing->trial.schedule;
    };
    is_decided = displaces || !standing || standing->trial.is_generic || is_stale(*standing) ||
                 std::ranges::any_of(finalists, is_standing);
    if (!is_decided) return;
    execute(*sqlite_,
            "INSERT OR REPLACE INTO winners SELECT problem, target, id, ? FROM trials WHERE id = ? AND status "
            "= 'ok'",
            run_, ids[fastest]);
  });
  return is_decided;
}

void Database::merge(const Database& source, const std::vector<Problem>& only,
                     const std::set<std::string>& superseded) {
  if (fs::equivalent(source.sqlite_->getFilename(), sqlite_->getFilename())) return;
  std::vector<Winner> arriving = only.empty() ? source.winners() : std::vector<Winner>();
  for (const Target& target : source.targets()) {
    for (const Problem& problem : only) {
      if (auto found = source.winner(problem, target)) arriving.push_back(std::move(*found));
    }
  }
  const int version = version_of(*source.sqlite_);
  execute(*sqlite_, "ATTACH ? AS source", source.sqlite_->getFilename());
  write([&] {
    sqlite_->exec("CREATE TEMP TABLE wanted (problem TEXT PRIMARY KEY)");
    if (only.empty()) sqlite_->exec("INSERT INTO wanted SELECT text FROM source.problems");
    for (const Problem& problem : only)
      execute(*sqlite_, "INSERT OR IGNORE INTO wanted VALUES (?)", to_text(problem));
    for (const Winner& newer : arriving) {
      const auto standing = winner(newer.problem, newer.target);
      if (standing && !is_stale(newer) && (is_stale(*standing) || superseded.contains(standing->run))) {
        execute(*sqlite_, "DELETE FROM main.winners WHERE problem = ? AND target = ?", to_text(newer.problem),
                newer.target.name());
      }
    }
    sqlite_->exec(merge_tables);
    if (version >= 2) sqlite_->exec(merge_second_version);
    sqlite_->exec("DROP TABLE wanted");
  });
  sqlite_->exec("DETACH source");
}

}  // namespace tilesmith
