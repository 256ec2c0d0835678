// A kit's manifest, and the results that it writes. docs/kits.md describes both.
#pragma once

#include "tuner/database/records.h"
#include "tuner/measure/contest.h"

namespace tilesmith {

inline constexpr const char* manifest_name = "kit.json";
inline constexpr const char* results_name = "results.jsonl";

struct KitProblem {
  Problem problem;
  Entrant generic;
  std::vector<Entrant> candidates;
  std::vector<Entrant> incumbents;  // The best of earlier runs, which go straight to the final.
  bool generic_may_win = true;
};

struct Manifest {
  Isa isa = Isa::baseline;
  int threads = 0;  // 0: all that the machine has.
  Cache cache = default_cache;
  std::vector<KitProblem> problems;
};

// The kernels' paths go in relative to `folder`, and come back within it.
void write_manifest(const Manifest& manifest, const fs::path& folder);
Manifest read_manifest(const fs::path& folder);

// One line of a results file.
struct ResultLine {
  Run run;
  Target target;
  Problem problem;
  std::vector<MeasuredTrial> results;  // One trial, or a final.
  std::optional<size_t> winner;        // For a final.
};

std::string to_json(const ResultLine& line);
// Drops a last line that an interrupted run cut short. Throws for a file that is not a kit's results.
void prepare_to_append(const fs::path& results);
// Throws an Error for anything that a kit would not have written.
ResultLine parse_result_line(const std::string& text);

}  // namespace tilesmith
