#pragma once

#include <ostream>

#include "tuner/database/database.h"
#include "tuner/library/compiler.h"
#include "tuner/measure/measurer.h"
#include "tuner/search/search.h"

namespace tilesmith {

// What all the problems of one run share.
struct TuningContext {
  const Compiler& compiler;
  Database& database;
  std::ostream& progress;
  Target target;
  int64_t memory_limit = 0;
  std::string algorithm;  // Empty: all of them.
};

// Searches one problem's schedules, and races the best against the generic kernel and the standing winner.
class ProblemTuner {
 public:
  ProblemTuner(const TuningContext& context, const Problem& problem, KernelSpec generic);

  // The generic kernel's seconds a call.
  double time_generic();
  void tune(double seconds);

 private:
  struct Entrant {
    KernelSpec kernel;
    MeasuredTrial result;
    Loadable loadable;
  };

  [[nodiscard]] Entrant enter(const KernelSpec& kernel) const;
  [[nodiscard]] std::vector<Entrant> compile(const std::vector<Schedule>& schedules) const;
  void verify(Entrant& entrant);
  void measure(Entrant& entrant);
  void search_until(Search& search, Deadline deadline);
  void hold_final(const Search& search, int rounds);

  const TuningContext& context_;
  Problem problem_;
  Measurer measurer_;
  Entrant generic_;
  double generic_seconds_ = 0;
  double best_ratio_ = 1;
  int trials_ = 0;
  int failures_ = 0;
};

}  // namespace tilesmith
