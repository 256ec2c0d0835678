#pragma once

#include <ostream>

#include "tuner/compile/compile_queue.h"
#include "tuner/database/database.h"
#include "tuner/search/search.h"

namespace tilesmith {

// What all the problems of one run share.
struct TuningContext {
  const Compiler& compiler;
  Database& database;
  std::ostream& progress;
  Target cpu;
  int64_t memory_limit = 0;
  SearchLimits limits;
  Cache cache = default_cache;
  bool is_exhaustive = false;  // It verifies every candidate, and never stops early.
  std::vector<Winner> claims;  // From schedule files. Each races in its problem's final.
};

// Searches one problem's schedules, and races the best against the generic kernel and the standing winner.
class ProblemTuner {
 public:
  ProblemTuner(const TuningContext& context, const Problem& problem, const Catalogue& generic);

  // The generic kernel's seconds a call.
  double time_generic() { return contest_.time_generic(); }
  // Starts from the most similar of `winners`. False if no schedule is within the limits.
  bool tune(double seconds, const std::vector<Winner>& winners);
  // Holds only the final, among the standing winner and the claims to its place.
  void settle();
  // The first claim whose schedule passes verification. It times nothing.
  std::optional<Trial> first_right_claim();

 private:
  [[nodiscard]] Search new_search() const;
  [[nodiscard]] std::vector<Winner> own_claims() const;
  [[nodiscard]] std::vector<Schedule> incumbents(const Search& search, std::ostream* log = nullptr) const;
  void start_compiling(Search& search);
  void time_roofline(const Search& search);
  // Gives the reason if it stops early.
  const char* search_until(Search& search, Deadline deadline);
  void try_out(Entrant entrant, Search& search);
  [[nodiscard]] const char* reason_to_stop(double seconds) const;
  std::string hold_final(const std::vector<Schedule>& schedules, double seconds);

  const TuningContext& context_;
  Problem problem_;
  Target target_;
  const KernelSpec& generic_;
  CompileQueue queue_;
  Contest contest_;
  Clock::time_point start_ = Clock::now();
  std::optional<Roofline> peak_;      // If no schedule could pass it.
  std::optional<Schedule> quickest_;  // Of earlier runs.
  int trials_ = 0;
  int failures_ = 0;
  int untimed_ = 0;
  int trials_at_peak_ = 0;
  struct Gain {
    double ratio = std::numeric_limits<double>::infinity();
    int trials = 0;
    double elapsed = 0;
  } last_gain_;
};

}  // namespace tilesmith
