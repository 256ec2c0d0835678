// The command line's values, and what several commands make of them.
#pragma once

#include "tuner/compile/compiler.h"
#include "tuner/library/selection.h"
#include "tuner/report/filter.h"
#include "tuner/search/space.h"

namespace tilesmith {

inline constexpr const char* default_database = "tilesmith.db";

// Each command reads those that it declares.
struct Options {
  std::vector<std::string> workloads;
  std::vector<std::string> overrides;
  std::vector<std::string> dimensions;
  std::string inputs;
  std::optional<std::string> database;
  std::vector<std::string> schedules;
  std::optional<std::string> output;
  GenericChoice generic = GenericChoice::all;
  Architecture architecture = Architecture::x86_64;
  std::optional<std::string> cpu;
  std::optional<std::string> gpu;
  std::optional<double> max_library_mib;
  std::optional<std::string> processor;
  size_t candidates = 24;
  std::vector<std::string> sources;
  std::optional<std::string> isa;
  std::optional<int> threads;
  std::optional<double> budget;
  std::optional<int64_t> memory_limit_mib;
  std::string algorithm;
  std::optional<std::string> cache;
  double max_weight_growth = std::numeric_limits<double>::infinity();
  bool is_exhaustive = false;
  std::optional<std::string> shard;
  std::optional<std::string> checkpoint;
  std::optional<int> slurm_shards;
  std::vector<std::string> sbatch_options;
  std::string operation;
  std::vector<std::string> sizes;
  std::string target;
  bool wants_trials = false;
  std::optional<std::string> library;
  double tolerance_percent = 20;
  std::vector<std::string> command;
  bool takes_darknet = false;
  bool json = false;
  bool csv = false;
};

fs::path database_file(const Options& options);
bool is_for_gpu(const Options& options);
Cache cache_of(const Options& options);
SearchLimits limits_of(const Options& options);
// `--isa cuda` puts every problem on the GPU.
Workload workload_of(const Options& options);
// The same, but that what it has to say of models is added to `notes`.
Workload workload_of(const Options& options, std::vector<std::string>& notes);
void print_notes(const std::vector<std::string>& notes, const char* prefix, std::ostream& out);
Filter filter_of(const Options& options, const Workload& workload);

}  // namespace tilesmith
