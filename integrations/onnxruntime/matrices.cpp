#include "integrations/onnxruntime/matrices.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "integrations/onnxruntime/epilogue.h"

namespace tilesmith::onnx {
namespace {

Shape permuted(const Shape& values, const Shape& order) {
  if (!order.empty() && order.size() != values.size())
    throw std::invalid_argument("a Transpose does not fit its input");
  Shape result = values;
  for (size_t i = 0; i < order.size(); ++i) result[i] = values.at(order[i]);
  return result;
}

Shape inverse_of(const Shape& order) {
  Shape inverse(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) inverse.at(order[i]) = i;
  return inverse;
}

Offsets advanced(Offsets offsets, const Offsets& step, int64_t times) {
  for (size_t i = 0; i < offsets.size(); ++i) offsets[i] += step[i] * times;
  return offsets;
}

}  // namespace

void expect_depth(int64_t of_a, int64_t of_b) {
  if (of_a != of_b) throw std::invalid_argument(fmt::format("A has {} columns, and B has {} rows", of_a, of_b));
}

View::View(Shape shape, const Shape& order)
    : stored(std::move(shape)),
      sizes(permuted(stored, order)),
      strides(stored.size()),
      is_transposed(leaves_adjacent_at(order, 2)) {
  if (stored.size() < 2) throw std::invalid_argument("an input has fewer axes than the model declares");
  for (int64_t i = std::ssize(stored) - 1, stride = 1; i >= 0; stride *= stored[i--]) strides[i] = stride;
  strides = permuted(strides, order);
}

View View::with_sizes(const Shape& sizes, const Shape& order) {
  return {permuted(sizes, inverse_of(order)), order};
}

View View::of_result(std::initializer_list<View> inputs, int64_t rows, int64_t columns, const Shape& order) {
  Shape sizes;
  for (const View& input : inputs) sizes = broadcast_shape(sizes, {input.sizes.begin(), input.sizes.end() - 2});
  sizes.insert(sizes.end(), {rows, columns});
  return with_sizes(sizes, inverse_of(order));
}

Batch split_batch(const PerInput<View>& views, std::vector<Offsets>& calls) {
  const Shape& sizes = views[slot::out].sizes;
  std::vector<Batch> parts;  // From the innermost out, with those merged that continue each other.
  for (int64_t place = 3; place <= std::ssize(sizes); ++place) {
    const int64_t count = sizes.end()[-place];
    if (count == 1) continue;
    Offsets step{};
    std::ranges::transform(views, step.begin(), [&](const View& view) {
      return place > std::ssize(view.sizes) || view.sizes.end()[-place] == 1 ? 0 : view.strides.end()[-place];
    });
    if (!parts.empty() && step == advanced({}, parts.back().step, parts.back().count)) {
      parts.back().count *= count;
    } else {
      parts.push_back({count, step});
    }
  }
  if (parts.empty()) return {1, {}};
  for (const Batch& part : std::span(parts).subspan(1)) {
    const size_t inner = calls.size();
    for (size_t i = 0; i < (part.count - 1) * inner; ++i) calls.push_back(advanced(calls[i], part.step, 1));
  }
  return parts[0];
}

// Takes the place of a Transpose or of a scalar factor on the value `through`.
bool ComputedProduct::absorb(const Node& node, const Value& through, slot::Slot side) {
  const std::string kind = operator_of(node);
  if (kind == "Transpose") {
    const Shape order = attribute(node, "perm", Shape());
    const bool may_transpose = side != slot::out && !is_past_softmax;
    if (!orders[side].empty() ||
        !(leaves_adjacent_at(order, 1) || (may_transpose && leaves_adjacent_at(order, 2))))
      return false;
    orders[side] = order;
    return true;
  }
  if (is_past_softmax || (kind != "Mul" && kind != "Div")) return false;
  const auto factor = per_channel(input_of(node, 1), through, 1);
  // It may give a scalar an axis.
  if (!factor || (shape_of(through).empty() && !shape_of(input_of(node, 1)).empty())) return false;
  const auto scaled = static_cast<float>(kind == "Mul" ? alpha * (*factor)[0] : alpha / (*factor)[0]);
  if (!std::isnormal(scaled) || std::abs(std::log2(std::abs(scaled))) > 20) return false;
  alpha = scaled;
  return true;
}

Value ComputedProduct::take_input(Layer& layer, slot::Slot input, Value value) {
  for (Node maker{nullptr}; (maker = value.GetProducerNode().node) != nullptr; value = input_of(maker, 0)) {
    const Value source = input_of(maker, 0);
    if (only_reader(value) == nullptr || !layer.may_take(maker) || source == nullptr ||
        source.IsConstantInitializer() || !absorb(maker, source, input))
      break;
    layer.nodes.insert(layer.nodes.begin(), maker);
  }
  layer.inputs[input] = value.GetName();
  return value;
}

void ComputedProduct::take_output(Layer& layer) {
  for (Node next{nullptr};
       (next = layer.free_reader(layer.result())) != nullptr && absorb(next, layer.result(), slot::out);)
    layer.nodes.push_back(next);
}

}  // namespace tilesmith::onnx
