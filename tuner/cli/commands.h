#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/library/selection.h"

namespace tilesmith {

inline constexpr const char* default_database = "tilesmith.db";

// The command line's values. Each command reads those that it declares.
struct Options {
  std::vector<std::string> workloads;
  std::vector<std::string> overrides;
  std::vector<std::string> dimensions;
  std::optional<std::string> database;
  std::optional<std::string> output;
  GenericChoice generic = GenericChoice::all;
  Architecture architecture = Architecture::x86_64;
  std::optional<std::string> cpu;
  std::optional<std::string> gpu;
  std::optional<std::string> processor;
  size_t candidates = 24;
  std::vector<std::string> sources;
  std::optional<std::string> isa;
  std::optional<int> threads;
  std::optional<double> budget;
  std::optional<int64_t> memory_limit_mib;
  std::string algorithm;
  std::string cache{to_text(default_cache)};
  double max_weight_growth = std::numeric_limits<double>::infinity();
  std::optional<std::string> problem;
  std::optional<std::string> library;
  std::vector<std::string> command;
  bool takes_darknet = false;
  bool json = false;
};

// Each returns the exit status.
int tune_command(const Options& options);
int build_command(const Options& options);
int query_command(const Options& options);
int bench_command(const Options& options);
int import_command(const Options& options);
int record_command(const Options& options);
int kit_command(const Options& options);
int merge_command(const Options& options);

}  // namespace tilesmith
