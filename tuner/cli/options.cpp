#include "tuner/cli/options.h"

#include <iostream>

#include "runtime/cpu.h"

namespace tilesmith {

fs::path database_file(const Options& options) { return options.database.value_or(default_database); }

bool is_for_gpu(const Options& options) { return options.isa && parse_isa(*options.isa) == Isa::cuda; }

SearchLimits limits_of(const Options& options) {
  return {lower_case(options.algorithm), options.max_weight_growth};
}

Workload workload_of(const Options& options) {
  std::vector<std::string> overrides = options.overrides;
  if (is_for_gpu(options) && std::ranges::count(overrides, "device=cuda") == 0)
    overrides.emplace_back("device=cuda");
  return read_workload(options.workloads, overrides, {options.dimensions, [](const std::string& note) {
                                                        std::cerr << "Left out " << note << '\n';
                                                      }});
}

Filter filter_of(const Options& options, const Workload& workload) {
  return {workload, options.operation, options.sizes, options.target, options.algorithm};
}

}  // namespace tilesmith
