#pragma once

#include <nlohmann/json_fwd.hpp>

#include "runtime/kernel.h"
#include "runtime/problem/problem.h"
#include "tuner/measure/cache.h"
#include "tuner/measure/loadable.h"
#include "tuner/measure/timing.h"
#include "tuner/system/files.h"
#include "tuner/system/process.h"

namespace tilesmith {

// A generous estimate of what a measuring worker needs for a problem.
int64_t measuring_bytes(const Problem& problem);

// Drives one problem's measuring worker, and replaces it when a kernel kills it. Throws KernelFailure.
class Measurer {
 public:
  Measurer(const fs::path& worker, const Problem& problem, int threads, int64_t memory_limit,
           Cache cache = Cache::warm);

  // Bases time limits on this, where they were based on the slowest plausible machine.
  void expect(double seconds_per_call) { expected_seconds_ = seconds_per_call; }
  double verify(const Loadable& kernel);
  // For a range: checks it at more sizes than verify() does.
  void sweep(const Loadable& kernel);
  // As Testbed's. A range's samples are geometric means over its timed sizes. They may throw MachineBusy.
  std::vector<Samples> race_roofline(const Loadable& kernel, Isa isa, int rounds);
  std::vector<Samples> race(const std::vector<Loadable>& kernels, int rounds);

  // Whether other work took much of the CPUs' time in several races, or in most. A short race often escapes it.
  [[nodiscard]] bool is_machine_busy() const { return busy_races_ > std::min(races_ / 2, 2); }

 private:
  std::vector<Samples> ask_for_samples(const nlohmann::json& request, double seconds);
  nlohmann::json ask(const nlohmann::json& request, double seconds);
  [[nodiscard]] double time_limit(double calls) const;

  std::vector<std::string> command_;
  int64_t memory_limit_;
  double sizes_;  // That are timed.
  double overhead_seconds_;
  double expected_seconds_;
  std::optional<Process> worker_;
  bool has_references_ = false;
  int races_ = 0;
  int busy_races_ = 0;
};

}  // namespace tilesmith
