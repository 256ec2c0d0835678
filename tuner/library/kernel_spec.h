#pragma once

#include "generators/algorithm.h"
#include "tuner/system/installation.h"
#include "tuner/system/target.h"

namespace tilesmith {

// All that it takes to compile a kernel and to dispatch to it.
struct KernelSpec {
  std::string problems;  // A problem's text, or a generic kernel's pattern.
  Schedule schedule;
  Eligibility serves;

  [[nodiscard]] bool is_generic() const { return serves.threads == 0; }
  [[nodiscard]] const Algorithm& algorithm() const;
  [[nodiscard]] std::string symbol() const;
};

KernelSpec tuned_kernel(const Problem& problem, const Schedule& schedule, Isa isa, int threads);

std::vector<KernelSpec> tuned_kernels(const Problem& problem, const std::vector<Schedule>& schedules,
                                      const Target& target);

fs::path generic_rules(const Installation& installation, Isa isa);
// The kernels that schedules/ lists, in order of preference.
std::vector<KernelSpec> generic_kernels(const Installation& installation);
const KernelSpec& generic_kernel_for(const std::vector<KernelSpec>& generic, const Problem& problem, Isa isa);

}  // namespace tilesmith
