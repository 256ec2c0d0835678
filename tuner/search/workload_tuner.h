#pragma once

#include "tuner/search/problem_tuner.h"
#include "tuner/workload/workload.h"

namespace tilesmith {

// Throws unless every problem can be measured within the limit.
void check_memory(const Workload& workload, int64_t memory_limit);
// Throws unless `algorithm`, if named, accepts at least one problem.
void check_algorithm(const Workload& workload, const std::string& algorithm);

// Tunes until `deadline`, the costliest problem first. Returns how many problems failed.
int tune_workload(
    const TuningContext& context, const Workload& workload, Deadline deadline,
    const std::function<void(const WorkloadEntry&)>& note_finished = [](const WorkloadEntry&) {});

}  // namespace tilesmith
