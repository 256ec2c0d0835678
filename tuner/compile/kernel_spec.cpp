#include "tuner/compile/kernel_spec.h"

#include <algorithm>

#include "generators/cost/tile_shape.h"
#include "generators/halide/content_name.h"
#include "runtime/cpu.h"
#include "runtime/dispatch.h"
#include "runtime/error.h"
#include "runtime/problem/range.h"
#include "runtime/problem/text.h"

namespace tilesmith {

const Algorithm& KernelSpec::algorithm() const {
  const Algorithm* found = find_algorithm(serves.pattern.low, schedule.word);
  if (found == nullptr) reject("'{}' has no algorithm {:?}", problems, schedule.word);
  return *found;
}

std::string KernelSpec::symbol() const {
  return "kernel_" + content_name(fmt::format("{}|{}|{}|{}", problems, to_text(schedule), to_text(serves.isa),
                                              is_generic()));
}

KernelSpec tuned_kernel(const Problem& problem, const Schedule& schedule, Isa isa, int threads) {
  return {to_text(problem),
          schedule,
          {pattern_of(problem), problem.accuracy, features_for(schedule, isa), threads}};
}

std::vector<KernelSpec> tuned_kernels(const Problem& problem, const std::vector<Schedule>& schedules,
                                      const Target& target) {
  std::vector<KernelSpec> kernels;
  kernels.reserve(schedules.size());
  for (const Schedule& schedule : schedules)
    kernels.push_back(tuned_kernel(problem, schedule, target.isa, target.threads));
  return kernels;
}

}  // namespace tilesmith
