#pragma once

#include <string>
#include <vector>

#include "runtime/problem/problem.h"

namespace tilesmith {

struct WorkloadEntry {
  Problem problem;
  int64_t count = 1;
  std::string name;
};
using Workload = std::vector<WorkloadEntry>;

// Each source is a file or a problem's text, and each override a `KEY=VALUE` for every problem that has the
// key. Problems that one kernel serves merge into one entry.
Workload read_workload(const std::vector<std::string>& sources, const std::vector<std::string>& overrides = {});

}  // namespace tilesmith
