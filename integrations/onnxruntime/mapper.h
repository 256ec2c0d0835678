// The one mapping from a graph's nodes to Tilesmith's problems. `import` and `tune` see it by running the
// model.
#pragma once

#include <map>
#include <set>

#include "integrations/onnxruntime/layer.h"
#include "runtime/include/tilesmith.hpp"

namespace tilesmith::onnx {

inline constexpr const char* provider_name = "TilesmithExecutionProvider";

struct Mapping {
  std::vector<Layer> layers;
  std::map<std::string, std::set<std::string>> reasons;  // By operator: why nodes of it were left out.
};

// ONNX Runtime asks twice. In between, it moves the channels of the nodes that were taken to the last axis, and
// pushes the Transposes that this needs toward the graph's ends.
Mapping map_layers(const Ort::ConstGraph& graph, const ts::Context& context);

}  // namespace tilesmith::onnx
