#pragma once

#include <SQLiteCpp/Database.h>

namespace tilesmith {

inline constexpr int format_version = 2;

// The file's version, or 0 if it is empty. Throws for any other program's or a newer release's.
int version_of(SQLite::Database& database);

// Brings the file to this release's format. Call it inside a write transaction.
void migrate(SQLite::Database& database);

// Makes the file read as this release's format would, and leaves it alone.
void migrate_in_memory(SQLite::Database& database);

}  // namespace tilesmith
