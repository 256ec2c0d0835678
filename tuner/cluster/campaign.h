// One `tune --slurm`. Until every shard has finished, it keeps their files in a folder beside the database,
// where the same command finds them again.
#pragma once

#include <ostream>
#include <set>

#include "tuner/database/records.h"
#include "tuner/system/installation.h"
#include "tuner/workload/workload.h"

namespace tilesmith {

struct Campaign {
  fs::path database;
  Workload workload;
  std::vector<Winner> claims;
  size_t shards = 1;
  std::optional<double> budget;  // Each shard's.
  std::vector<std::string> tune_arguments;
  std::vector<std::string> sbatch_options;
};

// Runs the shards that have not finished, and merges all that any has found. Gives the targets that they tuned
// for, and which shards failed, if any.
std::pair<std::set<Target>, std::string> run_campaign(const Campaign& campaign,
                                                      const Installation& installation, std::ostream& log);

}  // namespace tilesmith
