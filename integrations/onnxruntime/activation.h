// Exporters spell an activation in many ways, so it is known by its values.
#pragma once

#include "integrations/onnxruntime/graph.h"

namespace tilesmith::onnx {

// The nodes compute act(scale * x + shift).
struct Activation {
  std::string act;
  double scale = 1, shift = 0;
  std::vector<Node> nodes;
};

// The longest run of elementwise nodes on `x` that is an activation, with no step read elsewhere. Unless it
// `may_rescale`, its scale is 1 and its shift 0.
std::optional<Activation> find_activation(const Value& x, bool may_rescale);

}  // namespace tilesmith::onnx
