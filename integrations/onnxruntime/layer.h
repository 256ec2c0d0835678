// A run of a graph's nodes that one Tilesmith problem computes.
#pragma once

#include <functional>
#include <stdexcept>

#include "integrations/onnxruntime/graph.h"

namespace tilesmith::onnx {

// Where one call's operands begin, in elements.
struct Offsets {
  bool operator==(const Offsets&) const = default;
  Offsets operator+(const Offsets& other) const { return {x + other.x, y + other.y, out + other.out}; }
  Offsets operator*(int64_t times) const { return {x * times, y * times, out * times}; }

  int64_t x = 0, y = 0, out = 0;
};

// What a layer does at one shape of its inputs.
struct Work {
  Shape out;
  std::string problem;  // Without the activation and the residual. Empty: every output is zero.
  std::vector<Offsets> calls{{}};
};

// out = act(scale * operation(x, y) + shift), with a residual on either side of the activation.
struct Layer {
  std::string name;
  std::vector<Node>
      nodes;  // The last gives the output. These and `may_take` last only while the graph is mapped.
  std::function<bool(const Node&)> may_take;  // Whether no other layer or provider has that node.

  // The names of values. Each is empty where there is none.
  std::string x, y, weights, residual;

  // One of each for every output channel, where the layer can take them. It multiplies its weights by `scale`;
  // or without weights, takes `scale` for `y`.
  std::vector<double> scale, shift;
  int64_t weights_per_channel = 1;  // Adjacent ones.

  std::string act = "none";
  bool adds_residual_last = false;
  Shape reshape;   // If not empty, what a Reshape makes of the output.
  Shape likely_x;  // If not empty, a shape on which to try Tilesmith's limits.

  // Throws std::invalid_argument if the shapes do not fit.
  std::function<Work(const Shape& x, const Shape& y)> work;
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
