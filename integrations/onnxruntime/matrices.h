// Batches of matrices, which a layer reads and writes through the Transposes around it.
#pragma once

#include "integrations/onnxruntime/layer.h"

namespace tilesmith::onnx {

// Throws std::invalid_argument unless they are equal.
void expect_depth(int64_t of_a, int64_t of_b);

// A dense tensor with its axes in an order, or with none, as they are. The last two are its rows and columns.
struct View {
  View() = default;
  View(Shape shape, const Shape& order);
  // The one whose axes have these sizes.
  static View with_sizes(const Shape& sizes, const Shape& order);
  // The one that a Transpose of that order stores, for the batch of these inputs.
  static View of_result(std::initializer_list<View> inputs, int64_t rows, int64_t columns, const Shape& order);

  [[nodiscard]] int64_t rows() const { return sizes.end()[-2]; }
  [[nodiscard]] int64_t columns() const { return sizes.back(); }
  [[nodiscard]] int64_t pitch() const { return strides.end()[is_transposed ? -1 : -2]; }

  Shape stored, sizes, strides;
  bool is_transposed = false;  // Its adjacent elements lie down a column.
};

// Matrices that are equally spaced in each operand.
struct Batch {
  int64_t count;
  Offsets step;
};

// The innermost such part of the output's batch. Each of the `calls` then takes one.
Batch split_batch(const PerInput<View>& views, std::vector<Offsets>& calls);

// The Transposes and the scalar factors that a product of computed tensors takes in.
struct ComputedProduct {
  // Gives what the layer then reads.
  Value take_input(Layer& layer, slot::Slot input, Value value);
  void take_output(Layer& layer);

  PerInput<Shape> orders;
  float alpha = 1;
  bool is_past_softmax = false;  // A factor is then no longer alpha, and a matrix cannot be transposed.

 private:
  bool absorb(const Node& node, const Value& through, slot::Slot side);
};

// Whether a Transpose puts the last axis, whose elements are adjacent, `place` from the end.
inline bool leaves_adjacent_at(const Shape& order, size_t place) {
  return order.size() >= 2 && order[order.size() - place] == std::ssize(order) - 1;
}

}  // namespace tilesmith::onnx
