#pragma once

#include <ostream>

#include "tuner/import/onnx.h"
#include "tuner/measure/built_library.h"
#include "tuner/workload/workload.h"

namespace tilesmith {

// Checks and times each problem through a plan, and prints a table or JSON. Before it throws, as it does for a
// WrongResult, it prints what it has.
void print_bench(const BuiltLibrary& library, const Workload& workload, bool is_json, std::ostream& out);

void print_model_races(const std::vector<ModelRace>& races, bool as_json, std::ostream& out);

}  // namespace tilesmith
