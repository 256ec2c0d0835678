#include "tuner/database/schema.h"

#include <SQLiteCpp/Statement.h>

#include "runtime/error.h"

namespace tilesmith {
namespace {

constexpr int application_id = 0x54534D48;  // "TSMH"

// docs/database.md describes every column. A released version changes only through a migration.
constexpr const char* first_version = R"(
CREATE TABLE targets (
  name TEXT PRIMARY KEY,
  processor TEXT NOT NULL,
  isa TEXT NOT NULL,
  threads INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE problems (
  text TEXT PRIMARY KEY,
  operation TEXT NOT NULL,
  flops REAL NOT NULL
) WITHOUT ROWID;

CREATE TABLE runs (
  id TEXT PRIMARY KEY,
  started TEXT NOT NULL,
  tilesmith_version TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE trials (
  id TEXT PRIMARY KEY,
  problem TEXT NOT NULL REFERENCES problems,
  target TEXT NOT NULL REFERENCES targets,
  algorithm TEXT NOT NULL,
  schedule TEXT NOT NULL,
  generic INTEGER NOT NULL,
  algorithm_version INTEGER NOT NULL,
  halide_version TEXT NOT NULL,
  status TEXT NOT NULL,
  message TEXT NOT NULL,
  error REAL,
  run TEXT NOT NULL REFERENCES runs
) WITHOUT ROWID;
CREATE INDEX trials_by_problem ON trials (problem, target);

CREATE TABLE measurements (
  trial TEXT NOT NULL REFERENCES trials,
  run TEXT NOT NULL REFERENCES runs,
  stage TEXT NOT NULL,
  cache TEXT NOT NULL,
  seconds REAL NOT NULL,
  ratio REAL NOT NULL,
  spread REAL NOT NULL,
  PRIMARY KEY (trial, run, stage, cache)
) WITHOUT ROWID;

CREATE TABLE winners (
  problem TEXT NOT NULL REFERENCES problems,
  target TEXT NOT NULL REFERENCES targets,
  trial TEXT NOT NULL REFERENCES trials,
  run TEXT NOT NULL REFERENCES runs,
  PRIMARY KEY (problem, target)
) WITHOUT ROWID;
)";

// It only adds, so a reader can keep its additions in a schema of its own, `{0}`.
constexpr const char* second_version = R"(
CREATE TABLE {0}.steps (
  trial TEXT NOT NULL REFERENCES trials,
  run TEXT NOT NULL REFERENCES runs,
  elapsed REAL NOT NULL,
  PRIMARY KEY (trial, run)
) WITHOUT ROWID;

CREATE TABLE {0}.limits (
  problem TEXT NOT NULL REFERENCES problems,
  target TEXT NOT NULL REFERENCES targets,
  run TEXT NOT NULL REFERENCES runs,
  arithmetic_ratio REAL NOT NULL,
  memory_ratio REAL NOT NULL,
  flops_per_second REAL NOT NULL,
  bytes_per_second REAL NOT NULL,
  PRIMARY KEY (problem, target, run)
) WITHOUT ROWID;

CREATE VIEW {0}.trial_results AS
SELECT t.problem, p.operation, t.target, g.processor, g.isa, g.threads, t.id AS trial, t.algorithm, t.schedule,
       t.generic, t.status, t.message, t.error, m.run, m.stage, m.cache, m.seconds,
       p.flops / m.seconds / 1e9 AS gflops, 1 / m.ratio AS speedup, m.spread
FROM trials t JOIN problems p ON p.text = t.problem JOIN targets g ON g.name = t.target
LEFT JOIN measurements m ON m.trial = t.id;

CREATE VIEW {0}.winner_results AS
SELECT w.problem, p.operation, w.target, g.processor, g.isa, g.threads, w.trial, t.algorithm, t.schedule,
       t.generic, t.error, w.run, m.cache, m.seconds, p.flops / m.seconds / 1e9 AS gflops, 1 / m.ratio AS speedup,
       m.spread
FROM winners w CROSS JOIN trials t ON t.id = w.trial JOIN problems p ON p.text = w.problem
JOIN targets g ON g.name = w.target
CROSS JOIN measurements m ON m.trial = w.trial AND m.run = w.run AND m.stage = 'final';

CREATE VIEW {0}.search_progress AS
SELECT t.problem, t.target, s.run, r.started, s.elapsed, t.algorithm, t.schedule, t.status, 1 / m.ratio AS speedup
FROM trials t JOIN steps s ON s.trial = t.id JOIN runs r ON r.id = s.run
LEFT JOIN measurements m ON m.trial = t.id AND m.run = s.run AND m.stage = 'search';
)";

}  // namespace

int version_of(SQLite::Database& database) {
  // One statement, so that another tuner cannot create the tables between the three readings.
  SQLite::Statement header(database,
                           "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
                           "FROM pragma_application_id, pragma_user_version");
  header.executeStep();
  const int owner = header.getColumn(0);
  const int version = header.getColumn(1);
  if (owner == 0 && version == 0 && header.getColumn(2).getInt() == 0) return 0;
  if (owner != application_id) reject("it is another program's SQLite database, not a Tilesmith database");
  if (version < 1 || version > format_version) {
    reject("its format is version {}, and this Tilesmith reads up to version {}; use a newer release", version,
           format_version);
  }
  return version;
}

void migrate(SQLite::Database& database) {
  const int version = version_of(database);
  if (version == format_version) return;
  if (version < 1) database.exec(first_version);
  database.exec(fmt::format(second_version, "main"));
  database.exec(
      fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, format_version));
}

void migrate_in_memory(SQLite::Database& database) {
  if (version_of(database) == format_version) return;
  database.exec("PRAGMA temp_store = MEMORY");
  database.exec(fmt::format(second_version, "temp"));
}

}  // namespace tilesmith
