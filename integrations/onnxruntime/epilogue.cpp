#include "integrations/onnxruntime/epilogue.h"

#include <algorithm>
#include <cmath>

#include "integrations/onnxruntime/activation.h"

namespace tilesmith::onnx {
namespace {

Value result_of(const Layer& layer) { return output_of(layer.nodes.back()); }

// The node that alone reads the layer's result, and its other input.
struct Follower {
  explicit Follower(const Layer& layer) : node(only_reader(result_of(layer))) {
    if (node == nullptr || !layer.may_take(node) || node.GetInputs().size() != 2) return;
    kind = operator_of(node);
    takes_result_first = result_of(layer).GetConsumers()[0].index == 0;
    other = input_of(node, takes_result_first ? 1 : 0);
  }

  Node node;
  std::string kind;  // Empty unless it has two inputs.
  bool takes_result_first = false;
  Value other{nullptr};
};

void rescale(Layer& layer, size_t channel, double scale, double shift) {
  layer.scale[channel] *= scale;
  layer.shift[channel] = layer.shift[channel] * scale + shift;
}

bool fold_constant(Layer& layer, size_t channel_axis) {
  const Follower next(layer);
  const bool commutes = next.kind == "Add" || next.kind == "Mul";
  if (!commutes && !(next.takes_result_first && (next.kind == "Sub" || next.kind == "Div"))) return false;
  auto values = per_channel(next.other, result_of(layer), layer.scale.size(), channel_axis);
  if (!values) return false;
  const bool scales = next.kind == "Mul" || next.kind == "Div";
  for (double& value : *values) {
    if (!commutes) value = scales ? 1 / value : -value;
    // A weight must neither overflow nor vanish where the sum would not.
    if (!std::isfinite(value) || (scales && value != 0 && std::abs(std::log2(std::abs(value))) > 30))
      return false;
  }
  for (size_t i = 0; i < values->size(); ++i)
    rescale(layer, i, scales ? (*values)[i] : 1, scales ? 0 : (*values)[i]);
  layer.nodes.push_back(next.node);
  return true;
}

// ONNX Runtime turns a MatMul and its bias into a Gemm between two of these.
bool fuse_reshape(Layer& layer) {
  const Follower next(layer);
  if (next.kind != "Reshape" || !layer.reshape.empty() || !layer.residual.empty()) return false;
  const auto sizes = constant_of<int64_t>(next.other);
  if (!sizes || sizes->empty() || sizes->back() != std::ssize(layer.scale) ||
      std::ranges::count(*sizes, 0) != 0)
    return false;
  layer.reshape.assign(sizes->begin(), sizes->end());
  layer.nodes.push_back(next.node);
  return true;
}

void fuse_activation(Layer& layer) {
  const bool may_rescale = !layer.scale.empty() && layer.residual.empty();
  const std::optional<Activation> found = find_activation(result_of(layer), may_rescale);
  if (!found || !std::ranges::all_of(found->nodes, layer.may_take)) return;
  layer.act = found->act;
  for (size_t i = 0; i < layer.scale.size(); ++i) rescale(layer, i, found->scale, found->shift);
  layer.nodes.insert(layer.nodes.end(), found->nodes.begin(), found->nodes.end());
}

}  // namespace

std::optional<std::vector<double>> per_channel(const Value& constant, const Value& output, size_t channels,
                                               size_t channel_axis) {
  const auto values = constant_of<float>(constant);
  if (!values) return std::nullopt;
  const Shape shape = shape_of(constant);
  if (shape.size() > std::max<size_t>(shape_of(output).size(), 1)) return std::nullopt;
  if (values->size() == 1) return std::vector<double>(channels, (*values)[0]);
  if (values->size() != channels || shape.size() < channel_axis ||
      shape[shape.size() - channel_axis] != std::ssize(*values))
    return std::nullopt;
  return std::vector<double>(values->begin(), values->end());
}

bool may_be_residual(const Value& other, const Value& output) {
  if (other.IsConstantInitializer()) return false;
  const Shape one = shape_of(other);
  const Shape own = shape_of(output);
  // A batch of 1 is often known on one side alone.
  return one.empty() || own.empty() ||
         std::equal(one.begin() + 1, one.end(), own.begin() + 1, own.end(),
                    [](int64_t a, int64_t b) { return (a == 1) == (b == 1); });
}

void fuse_residual(Layer& layer) {
  const Follower next(layer);
  if (!layer.residual.empty() || (next.kind != "Add" && next.kind != "Sum") ||
      !may_be_residual(next.other, result_of(layer)))
    return;
  layer.residual = next.other.GetName();
  layer.adds_residual_last = layer.act != "none";
  layer.nodes.push_back(next.node);
}

void fuse_epilogue(Layer& layer, size_t channel_axis) {
  const bool is_product = operator_of(layer.nodes[0]) == "Gemm";
  while (!layer.scale.empty() && layer.residual.empty() &&
         (fold_constant(layer, channel_axis) || (is_product && fuse_reshape(layer)))) {
  }
  fuse_residual(layer);
  fuse_activation(layer);
  fuse_residual(layer);
}

}  // namespace tilesmith::onnx
