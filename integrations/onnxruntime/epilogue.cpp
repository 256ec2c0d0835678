#include "integrations/onnxruntime/epilogue.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "integrations/onnxruntime/activation.h"

namespace tilesmith::onnx {
namespace {

void rescale(Layer& layer, size_t channel, double scale, double shift) {
  layer.scale[channel] *= scale;
  layer.shift[channel] = layer.shift[channel] * scale + shift;
}

// A weight must neither overflow nor vanish where the sum would not.
bool may_scale_weights(double scale) { return scale == 0 || std::abs(std::log2(std::abs(scale))) <= 30; }

bool fold_constant(Layer& layer, size_t channel_axis) {
  const Follower next(layer);
  const bool commutes = next.kind == "Add" || next.kind == "Mul";
  if (!commutes && !(next.takes_result_first && (next.kind == "Sub" || next.kind == "Div"))) return false;
  auto values = per_channel(next.other, layer.result(), layer.scale.size(), channel_axis);
  if (!values) return false;
  const bool scales = next.kind == "Mul" || next.kind == "Div";
  for (double& value : *values) {
    if (!commutes) value = scales ? 1 / value : -value;
    if (!(scales ? may_scale_weights(value) : std::isfinite(value))) return false;
  }
  for (size_t i = 0; i < values->size(); ++i)
    rescale(layer, i, scales ? (*values)[i] : 1, scales ? 0 : (*values)[i]);
  layer.nodes.push_back(next.node);
  return true;
}

// ONNX Runtime turns a MatMul and its bias into a Gemm between two of these. It keeps the channels last.
bool fuse_reshape(Layer& layer) {
  const Follower next(layer);
  if (next.kind != "Reshape" || !layer.reshape.empty() || layer.has_residual()) return false;
  const auto sizes = constant_of<int64_t>(next.other);
  if (!sizes || sizes->empty() || sizes->back() != std::ssize(layer.scale) ||
      std::ranges::count(*sizes, 0) != 0)
    return false;
  layer.reshape.assign(sizes->begin(), sizes->end());
  layer.nodes.push_back(next.node);
  return true;
}

// ONNX Runtime folds these only into a Conv.
bool fuse_normalization(Layer& layer) {
  const Follower next(layer);
  if (next.kind != "BatchNormalization" || !is_channels_last(next.node)) return false;
  const auto [scale, shift] = normalization_of(next.node);
  if (scale.size() != layer.scale.size() || !std::ranges::all_of(scale, may_scale_weights)) return false;
  for (size_t i = 0; i < scale.size(); ++i) rescale(layer, i, scale[i], shift[i]);
  layer.nodes.push_back(next.node);
  return true;
}

void fuse_activation(Layer& layer) {
  const bool may_rescale = !layer.scale.empty() && !layer.has_residual();
  const std::optional<Activation> found = find_activation(layer.result(), may_rescale);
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

std::vector<double> channel_constants(const Node& node, size_t input, size_t channels) {
  const auto values = constant_of<float>(input_of(node, input));
  leave_out_if(!values || values->size() != channels, "its parameters are not constant");
  return {values->begin(), values->end()};
}

std::array<std::vector<double>, 2> normalization_of(const Node& node) {
  const int64_t channels = count_of(shape_of(input_of(node, 1)));
  std::vector<double> scale = channel_constants(node, 1, channels);
  std::vector<double> shift = channel_constants(node, 2, channels);
  const std::vector<double> mean = channel_constants(node, 3, channels);
  const std::vector<double> variance = channel_constants(node, 4, channels);
  const float epsilon = attribute(node, "epsilon", 1e-5F);
  for (int64_t i = 0; i < channels; ++i) {
    scale[i] /= std::sqrt(variance[i] + epsilon);
    shift[i] -= mean[i] * scale[i];
  }
  return {scale, shift};
}

std::string scaling(const Shape& tensor, const Shape& factors) {
  if (count_of(tensor) == 0) return "";
  const int64_t channels = tensor.empty() ? 1 : tensor.back();
  return fmt::format("scale c={} h=1 w={} batch={}", channels, count_of(tensor) / count_of(factors),
                     count_of(factors) / channels);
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
  if (layer.has_residual() || (next.kind != "Add" && next.kind != "Sum") || next.other == nullptr ||
      !may_be_residual(next.other, layer.result()))
    return;
  layer.inputs[slot::residual] = next.other.GetName();
  layer.adds_residual_last = layer.act != "none";
  layer.nodes.push_back(next.node);
}

void fuse_epilogue(Layer& layer, size_t channel_axis) {
  const bool has_channels_last = channel_axis == 1;
  while (!layer.scale.empty() && !layer.has_residual() &&
         (fold_constant(layer, channel_axis) ||
          (has_channels_last && (fuse_reshape(layer) || fuse_normalization(layer))))) {
  }
  fuse_residual(layer);
  fuse_activation(layer);
  fuse_residual(layer);
}

}  // namespace tilesmith::onnx
