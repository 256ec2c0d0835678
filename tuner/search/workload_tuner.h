#pragma once

#include "tuner/search/problem_tuner.h"
#include "tuner/workload/workload.h"

namespace tilesmith {

// Throws unless every problem fits in the memory limit, and `algorithm`, if named, accepts at least one.
void check_tunable(const Workload& workload, const Target& target, int64_t memory_limit,
                   const std::string& algorithm);

// Each problem's fraction of the budget, given the seconds that the workload spends in it.
std::vector<double> budget_shares(const std::vector<double>& workload_seconds);

// Tunes until `deadline`, the costliest problem first. Returns how many problems failed.
int tune_workload(const TuningContext& context, const Workload& workload, Deadline deadline);

}  // namespace tilesmith
