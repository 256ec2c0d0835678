#pragma once

#include "tuner/measure/built_library.h"
#include "tuner/workload/workload.h"

namespace tilesmith {

// Checks and times each problem through a plan, and gives a table or JSON. Throws WrongResult.
std::string bench_report(const BuiltLibrary& library, const Workload& workload, bool is_json);

}  // namespace tilesmith
