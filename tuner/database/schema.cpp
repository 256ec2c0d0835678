#include "tuner/database/schema.h"

#include <SQLiteCpp/Statement.h>

#include "runtime/error.h"

namespace tilesmith {
namespace {

constexpr int application_id = 0x54534D48;  // "TSMH"
constexpr int format_version = 1;

// docs/database.md describes every column. A released version changes only through a migration.
constexpr const char* tables = R"(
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

}  // namespace

bool has_schema(SQLite::Database& database) {
  // One statement, so that another tuner cannot create the tables between the three readings.
  SQLite::Statement header(database,
                           "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
                           "FROM pragma_application_id, pragma_user_version");
  header.executeStep();
  const int owner = header.getColumn(0);
  const int version = header.getColumn(1);
  if (owner == 0 && version == 0 && header.getColumn(2).getInt() == 0) return false;
  if (owner != application_id) reject("it is another program's SQLite database, not a Tilesmith database");
  if (version != format_version) {
    reject("its format is version {}, and this Tilesmith reads version {}; use a newer release", version,
           format_version);
  }
  return true;
}

void create_schema(SQLite::Database& database) {
  database.exec(tables);
  database.exec(
      fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, format_version));
}

}  // namespace tilesmith
