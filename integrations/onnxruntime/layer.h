// A run of a graph's nodes that one Tilesmith problem computes.
#pragma once

#include <array>
#include <functional>
#include <stdexcept>

#include "integrations/onnxruntime/graph.h"

namespace tilesmith::onnx {

// A layer's inputs, but its weights, as ts_args has them.
namespace slot {
// The output is laid out as the residual.
enum Slot : uint8_t { x, y, z, mask, residual, count, out = residual };
}  // namespace slot
template <typename Each>
using PerInput = std::array<Each, slot::count>;
using Shapes = PerInput<Shape>;
using Offsets = PerInput<int64_t>;  // Where one call's begin, in elements.

// What a layer does at one shape of its inputs.
struct Work {
  Shape out;
  std::string problem;  // Without the activation and the residual. Empty: every output is zero.
  std::vector<Offsets> calls{{}};
  // An input that has a shape here is first broadcast to it, or if it has no elements, replaced by zeros.
  Shapes widened;
};

// out = act(scale * operation(x, y) + shift), with a residual on either side of the activation.
struct Layer {
  std::string name;
  // These three matter only while the graph is mapped.
  std::vector<Node> nodes;                    // The last gives the output.
  std::function<bool(const Node&)> may_take;  // Whether no other layer or provider has that node.
  bool will_move = false;  // ONNX Runtime has yet to move its channels, and will then ask again.

  // The names of values. Each is empty where there is none.
  PerInput<std::string> inputs;
  std::string weights;

  // One of each for every output channel, where the layer can take them. It multiplies its weights by `scale`;
  // or without weights, takes `scale` for `y`.
  std::vector<double> scale, shift;
  // The weights come in runs of this many, which go round the channels of one of the groups after another.
  int64_t weights_per_channel = 1, weight_groups = 1;

  std::string act = "none";
  bool adds_residual_last = false;
  Shape reshape;   // If not empty, what a Reshape makes of the output.
  Shape likely_x;  // If not empty, a shape on which to try Tilesmith's limits before the move.

  // Throws std::invalid_argument if the shapes do not fit.
  std::function<Work(const Shapes&)> work;

  [[nodiscard]] Value result() const { return output_of(nodes.back()); }
  [[nodiscard]] bool has_residual() const { return !inputs[slot::residual].empty(); }
  // The node that alone reads the value, if there is one that it may take.
  [[nodiscard]] Node free_reader(const Value& value) const {
    const Node reader = only_reader(value);
    return reader != nullptr && may_take(reader) ? reader : Node{nullptr};
  }
};

// The node that it may take next, and that node's other input.
struct Follower {
  explicit Follower(const Layer& layer) : node(layer.free_reader(layer.result())) {
    if (node == nullptr) return;
    kind = operator_of(node);
    takes_result_first = layer.result().GetConsumers()[0].index == 0;
    if (node.GetInputs().size() == 2) other = input_of(node, takes_result_first ? 1 : 0);
  }

  Node node;
  std::string kind;  // Empty if there is none.
  bool takes_result_first = false;
  Value other{nullptr};  // Null unless it has two inputs.
};

// Why a node stays with ONNX Runtime.
class LeftOut : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void leave_out_if(bool condition, const char* reason) {
  if (condition) throw LeftOut(reason);
}

// Each completes a layer that has only that node and its first input, or throws LeftOut.
void map_conv(Layer& layer, const Node& node);
void map_product(Layer& layer, const Node& node);
void map_pool(Layer& layer, const Node& node);
void map_mean(Layer& layer, const Node& node);
void map_resize(Layer& layer, const Node& node);
void map_normalization(Layer& layer, const Node& node);
void map_gate(Layer& layer, const Node& node);

}  // namespace tilesmith::onnx
