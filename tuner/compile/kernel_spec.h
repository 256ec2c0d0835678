#pragma once

#include "generators/ops/algorithm.h"
#include "tuner/system/installation.h"
#include "tuner/system/target.h"

namespace tilesmith {

// All that it takes to compile a kernel and to dispatch to it.
struct KernelSpec {
  std::string problems;  // A problem's text, or a generic kernel's pattern.
  Schedule schedule;
  Eligibility serves;
  std::string name;  // In the catalogue.

  [[nodiscard]] bool is_generic() const { return serves.threads == 0; }
  [[nodiscard]] const Algorithm& algorithm() const;
  [[nodiscard]] std::string symbol() const;
};

KernelSpec tuned_kernel(const Problem& problem, const Schedule& schedule, Isa isa, int threads);

std::vector<KernelSpec> tuned_kernels(const Problem& problem, const std::vector<Schedule>& schedules,
                                      const Target& target);

}  // namespace tilesmith
