#pragma once

#include <SQLiteCpp/Database.h>

namespace tilesmith {

// Whether the file holds the tables; false if it is empty. Throws for any other program's or a newer release's.
bool has_schema(SQLite::Database& database);

// Call it inside a write transaction.
void create_schema(SQLite::Database& database);

}  // namespace tilesmith
