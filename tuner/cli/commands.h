#pragma once

#include "tuner/cli/options.h"

namespace tilesmith {

// Each returns the exit status.

// tune_command.cpp
int tune_command(const Options& options);

// library_commands.cpp
int build_command(const Options& options);
int bench_command(const Options& options);
int verify_command(const Options& options);
int kit_command(const Options& options);
// The database's, and those of --schedules, which take the default database's place.
std::vector<Winner> recorded_winners(const Options& options);
// Builds into --output.
void build_library(const Options& options, const Workload& workload, const std::vector<Winner>& winners,
                   const Compiler& compiler);

// workload_commands.cpp
int import_command(const Options& options);
int record_command(const Options& options);

// database_commands.cpp
int query_command(const Options& options);
int explain_command(const Options& options);
int report_command(const Options& options);
int export_command(const Options& options);
int merge_command(const Options& options);

}  // namespace tilesmith
