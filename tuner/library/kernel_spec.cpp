#include "tuner/library/kernel_spec.h"

#include <algorithm>

#include "runtime/cpu.h"
#include "runtime/dispatch.h"
#include "runtime/error.h"
#include "runtime/problem/range.h"
#include "runtime/problem/text.h"
#include "tuner/database/content_name.h"
#include "tuner/workload/text_file.h"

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
  return {to_text(problem), schedule, {pattern_of(problem), problem.accuracy, isa, threads}};
}

std::vector<KernelSpec> tuned_kernels(const Problem& problem, const std::vector<Schedule>& schedules,
                                      const Target& target) {
  std::vector<KernelSpec> kernels;
  kernels.reserve(schedules.size());
  for (const Schedule& schedule : schedules)
    kernels.push_back(tuned_kernel(problem, schedule, target.isa, target.threads));
  return kernels;
}

fs::path generic_rules(const Installation& installation, Isa isa) {
  return installation.schedules() / fmt::format("generic-{}.txt", to_text(isa));
}

std::vector<KernelSpec> generic_kernels(const Installation& installation) {
  std::vector<KernelSpec> kernels;
  for (const Isa isa : all_isas) {
    for (const std::string& text : read_lines(generic_rules(installation, isa))) {
      if (text.empty() || text.starts_with('#')) continue;
      const size_t arrow = text.find("->");
      if (arrow == std::string::npos) reject("expected PATTERN -> SCHEDULE, found {:?}", text);
      const Line pattern = parse_line(text.substr(0, arrow));
      KernelSpec kernel{to_text(pattern),
                        parse_line(text.substr(arrow + 2)),
                        {.pattern = parse_pattern(pattern), .isa = isa}};
      kernel.serves.accuracy = kernel.algorithm().accuracy;
      kernels.push_back(std::move(kernel));
    }
  }
  return kernels;
}

const KernelSpec& generic_kernel_for(const std::vector<KernelSpec>& generic, const Problem& problem, Isa isa) {
  const auto found = std::ranges::find_if(
      generic, [&](const KernelSpec& kernel) { return can_serve(kernel.serves, problem, isa); });
  if (found == generic.end()) unsupported("no generic kernel serves '{}'", to_text(problem));
  return *found;
}

}  // namespace tilesmith
