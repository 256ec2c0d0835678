#pragma once

#include <functional>
#include <string>
#include <vector>

#include "runtime/problem/line.h"
#include "runtime/problem/problem.h"

namespace tilesmith {

struct WorkloadEntry {
  Problem problem;
  int64_t count = 1;
  std::string name;
};
using Workload = std::vector<WorkloadEntry>;

struct ModelOptions {
  std::vector<std::string> dimensions;           // Each is NAME=VALUE.
  std::string inputs;                            // An .npz file of sample inputs.
  std::function<std::string()> generic_library;  // The folder of one that an ONNX model may run on.
  std::function<void(const std::string&)> note = [](const std::string&) {};  // What is left out, and why.
};

// The values of `--set`.
Line parse_overrides(const std::vector<std::string>& overrides);

// A darknet cfg or an ONNX model, by its extension.
bool is_model_file(const std::string& source);

// Each source is a workload file, a model file or a problem's text, and each override a `KEY=VALUE` for every
// problem that has the key. Problems that one kernel serves merge into one entry.
Workload read_workload(const std::vector<std::string>& sources, const std::vector<std::string>& overrides = {},
                       const ModelOptions& models = {});

// A workload file.
std::string to_text(const Workload& workload);

}  // namespace tilesmith
