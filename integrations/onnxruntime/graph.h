// Reading ONNX Runtime's graph.
#pragma once

#include <onnxruntime_cxx_api.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tilesmith::onnx {

using Node = Ort::ConstNode;
using Value = Ort::ConstValueInfo;
using Shape = std::vector<int64_t>;

int64_t count_of(const Shape& shape);

// With axes of 1 before its own.
Shape with_rank(Shape shape, size_t rank);
// Throws std::invalid_argument if there is none.
Shape broadcast_shape(const Shape& one, const Shape& other);

// Its operator, which outside ONNX's own domain begins with its domain.
std::string operator_of(const Node& node);
// Whether ONNX Runtime has moved its channels to the last axis, as the provider asks.
bool is_channels_last(const Node& node);
// Null if it is left out.
Value input_of(const Node& node, size_t index);
// One of the nodes must read it.
Value input_named(const std::vector<Node>& nodes, const std::string& name);
inline Value output_of(const Node& node) { return node.GetOutputs().at(0); }

// An int64_t, a float, a string or a Shape.
template <typename Type>
Type attribute(const Node& node, const char* name, Type fallback) {
  Ort::ConstOpAttr found{nullptr};
  if (!node.GetAttributeByName(name, found).IsOK() || found == nullptr) return fallback;
  Type value{};
  if constexpr (std::is_same_v<Type, Shape>) {
    Ort::ThrowOnError(found.GetValueArray(value));
  } else {
    Ort::ThrowOnError(found.GetValue(value));
  }
  return value;
}

// As far as it is known: empty if its rank is not, and with -1 for a size that is not.
Shape shape_of(const Value& value);
bool is_fixed(const Value& value);
bool holds_floats(const Value& value);

// Nothing unless it is a constant of that type. The memory is the graph's.
template <typename Element>
std::optional<std::span<const Element>> constant_of(const Value& value) {
  if (value == nullptr || !value.IsConstantInitializer()) return std::nullopt;
  Ort::ConstValue tensor{nullptr};
  Ort::ThrowOnError(value.GetInitializer(tensor));
  if (tensor == nullptr || !tensor.IsTensor()) return std::nullopt;
  const Ort::TensorTypeAndShapeInfo type = tensor.GetTensorTypeAndShapeInfo();
  if (type.GetElementType() != Ort::TypeToTensorType<Element>::type) return std::nullopt;
  return std::span(tensor.GetTensorData<Element>(), type.GetElementCount());
}

// Null unless exactly one node reads it, once, and it is no output of the graph.
Node only_reader(const Value& value);

}  // namespace tilesmith::onnx
