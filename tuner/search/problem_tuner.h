#pragma once

#include <ostream>

#include "tuner/database/database.h"
#include "tuner/library/compiler.h"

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
};

// Searches one problem's schedules, and races the best against the generic kernel and the standing winner.
class ProblemTuner {
 public:
  ProblemTuner(const TuningContext& context, const Problem& problem, const std::vector<KernelSpec>& generic);

  // The generic kernel's seconds a call.
  double time_generic() { return contest_.time_generic(); }
  // False if no schedule is within the limits.
  bool tune(double seconds);

 private:
  [[nodiscard]] std::vector<Entrant> compile(const std::vector<Schedule>& schedules) const;
  void search_until(Search& search, Deadline deadline);

  const TuningContext& context_;
  Problem problem_;
  Target target_;
  const KernelSpec& generic_;
  Contest contest_;
  int trials_ = 0;
  int failures_ = 0;
};

}  // namespace tilesmith
