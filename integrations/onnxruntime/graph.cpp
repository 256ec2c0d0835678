#include "integrations/onnxruntime/graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace tilesmith::onnx {

int64_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

Shape with_rank(Shape shape, size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

Shape broadcast_shape(const Shape& one, const Shape& other) {
  const size_t rank = std::max(one.size(), other.size());
  Shape both(rank);
  std::ranges::transform(with_rank(one, rank), with_rank(other, rank), both.begin(), [&](int64_t a, int64_t b) {
    if (a != b && a != 1 && b != 1)
      throw std::invalid_argument(
          fmt::format("{} cannot be broadcast with {}", fmt::join(one, "x"), fmt::join(other, "x")));
    return a == 1 ? b : a;
  });
  return both;
}

bool is_channels_last(const Node& node) { return node.GetDomain() == "com.ms.internal.nhwc"; }

std::string operator_of(const Node& node) {
  const std::string domain = node.GetDomain();
  const bool is_standard = domain.empty() || domain == "ai.onnx" || is_channels_last(node);
  return (is_standard ? "" : domain + '.') + node.GetOperatorType();
}

Value input_of(const Node& node, size_t index) {
  const std::vector<Value> inputs = node.GetInputs();
  return index < inputs.size() ? inputs[index] : Value{nullptr};
}

Value input_named(const std::vector<Node>& nodes, const std::string& name) {
  for (const Node& node : nodes) {
    for (const Value& input : node.GetInputs()) {
      if (input != nullptr && input.GetName() == name) return input;
    }
  }
  throw std::logic_error(fmt::format("the input {:?} is missing", name));
}

bool holds_floats(const Value& value) {
  const Ort::ConstTypeInfo type = value.TypeInfo();
  return type != nullptr && type.GetONNXType() == ONNX_TYPE_TENSOR &&
         type.GetTensorTypeAndShapeInfo().GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
}

Shape shape_of(const Value& value) {
  const Ort::ConstTypeInfo type = value.TypeInfo();
  return type != nullptr && type.GetONNXType() == ONNX_TYPE_TENSOR ? type.GetTensorTypeAndShapeInfo().GetShape()
                                                                   : Shape();
}

bool is_fixed(const Value& value) {
  const Shape shape = shape_of(value);
  return !shape.empty() && std::ranges::min(shape) > 0;
}

Node only_reader(const Value& value) {
  const auto readers = value.GetConsumers();
  // A subgraph's read has no index.
  return readers.size() == 1 && readers[0].index >= 0 && !value.IsGraphOutput() ? readers[0].node
                                                                                : Node{nullptr};
}

}  // namespace tilesmith::onnx
