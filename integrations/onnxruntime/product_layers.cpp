// Gemm and MatMul.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "integrations/onnxruntime/epilogue.h"

namespace tilesmith::onnx {
namespace {

void expect_depth(int64_t of_a, int64_t of_b) {
  if (of_a != of_b) throw std::invalid_argument(fmt::format("A has {} columns, and B has {} rows", of_a, of_b));
}

// A Gemm's C.
void take_addend(Layer& layer, const Node& node) {
  const float beta = attribute(node, "beta", 1.0F);
  const Value addend = input_of(node, 2);
  if (addend == nullptr || beta == 0) return;
  if (const auto bias = per_channel(addend, output_of(node), layer.scale.size())) {
    std::ranges::transform(*bias, layer.shift.begin(), [&](double one) { return beta * one; });
    return;
  }
  leave_out_if(beta != 1 || !may_be_residual(addend, output_of(node)),
               "its C is neither a bias nor a residual");
  layer.residual = addend.GetName();
}

// A product by the constant matrix that is the node's second input, with what follows it.
void map_dense(Layer& layer, const Node& node) {
  const bool transposes_a = attribute<int64_t>(node, "transA", 0) != 0;
  const bool transposes_b = attribute<int64_t>(node, "transB", 0) != 0;
  const Value weights = input_of(node, 1);
  const Shape stored = shape_of(weights);
  leave_out_if(!constant_of<float>(weights), "its B is not constant");
  leave_out_if(stored.size() != 2 || count_of(stored) == 0, "its constant is not one matrix");
  const int64_t n = stored[transposes_b ? 0 : 1];
  const int64_t k = stored[transposes_b ? 1 : 0];
  layer.weights = weights.GetName();
  layer.weights_per_channel = transposes_b ? k : 1;
  layer.scale.assign(n, attribute(node, "alpha", 1.0F));
  layer.shift.assign(n, 0);
  if (is_fixed(input_of(node, 0))) layer.likely_x = shape_of(input_of(node, 0));
  take_addend(layer, node);
  fuse_epilogue(layer);
  if (std::ranges::count(layer.shift, 0.0) == n) layer.shift.clear();

  layer.work = [=, has_bias = !layer.shift.empty()](const Shape& x, const Shape& /*y*/) -> Work {
    if (x.empty()) throw std::invalid_argument("A is a scalar");
    Shape out = x;
    if (transposes_a) std::ranges::reverse(out);
    expect_depth(std::exchange(out.back(), n), k);
    return {out, fmt::format("gemm m={} n={} k={} trans={}{} const=b bias={}", count_of(out) / n, n, k,
                             transposes_a ? 't' : 'n', transposes_b ? 't' : 'n', has_bias ? "n" : "none")};
  };
}

// An axis of a product's operand.
struct Axis {
  int64_t size, stride;
};

// A dense tensor's axes as a Transpose orders them, or with no `order`, as they are.
std::vector<Axis> axes_of(const Shape& shape, const Shape& order) {
  std::vector<Axis> dense(shape.size());
  for (int64_t i = std::ssize(shape) - 1, stride = 1; i >= 0; stride *= shape[i--])
    dense[i] = {shape[i], stride};
  if (!order.empty() && order.size() != shape.size())
    throw std::invalid_argument("a Transpose does not fit its input");
  std::vector<Axis> axes = dense;
  for (size_t i = 0; i < order.size(); ++i) axes[i] = dense.at(order[i]);
  return axes;
}

Shape inverse_of(const Shape& order) {
  Shape inverse(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) inverse.at(order[i]) = i;
  return inverse;
}

Shape sizes_of(const std::vector<Axis>& axes) {
  Shape sizes(axes.size());
  std::ranges::transform(axes, sizes.begin(), &Axis::size);
  return sizes;
}

// Whether the last axis, whose elements are adjacent, comes `place` from the end.
bool leaves_adjacent_at(const Shape& order, size_t place) {
  return order.size() >= 2 && order[order.size() - place] == std::ssize(order) - 1;
}

// A product of two computed tensors, as attention has. It reads and writes through the Transposes around it.
struct BatchedProduct {
  // Matrices that are equally spaced in each operand.
  struct Run {
    int64_t count;
    Offsets step;
  };

  // From the innermost out, with those merged that continue each other.
  static std::vector<Run> runs_of(const std::vector<Axis>& a, const std::vector<Axis>& b,
                                  const std::vector<Axis>& c) {
    std::vector<Run> runs;
    for (int64_t i = std::ssize(c) - 3; i >= 0; --i) {
      if (c[i].size == 1) continue;
      const Offsets step{a[i].size == 1 ? 0 : a[i].stride, b[i].size == 1 ? 0 : b[i].stride, c[i].stride};
      if (!runs.empty() && step == runs.back().step * runs.back().count) {
        runs.back().count *= c[i].size;
      } else {
        runs.push_back({c[i].size, step});
      }
    }
    if (runs.empty()) runs.push_back({1, {}});
    return runs;
  }

  Work operator()(const Shape& x, const Shape& y) const {
    if (x.empty() || y.empty()) throw std::invalid_argument("an input is a scalar");
    std::vector<Axis> a = axes_of(x, order_a);
    std::vector<Axis> b = axes_of(y.size() == 1 ? Shape{y[0], 1} : y, order_b);
    const size_t rank = std::max({a.size(), b.size(), size_t{2}});
    a.insert(a.begin(), rank - a.size(), {1, count_of(x)});
    b.insert(b.begin(), rank - b.size(), {1, 0});
    const int64_t k = a.back().size;
    expect_depth(k, b[rank - 2].size);

    Shape product = sizes_of(a);
    product.back() = b.back().size;
    for (size_t i = 0; i + 2 < rank; ++i) {
      if (product[i] == 1) product[i] = b[i].size;
      if (b[i].size != 1 && b[i].size != product[i]) throw std::invalid_argument("its inputs' batches differ");
    }
    Work work{sizes_of(axes_of(product, order_c))};
    const std::vector<Axis> c = axes_of(work.out, inverse_of(order_c));
    if (x.size() == 1) work.out.erase(work.out.end() - 2);
    if (y.size() == 1) work.out.pop_back();
    if (k == 0 || count_of(product) == 0) return work;

    const std::vector<Run> runs = runs_of(a, b, c);
    const bool transposes_a = leaves_adjacent_at(order_a, 2);
    const bool transposes_b = leaves_adjacent_at(order_b, 2);
    const auto [batch, step] = runs[0];
    work.problem = fmt::format(
        "gemm m={} n={} k={} trans={}{} lda={} ldb={} ldc={} batch={} stride_a={} stride_b={} stride_c={} "
        "alpha={}",
        product[rank - 2], product.back(), k, transposes_a ? 't' : 'n', transposes_b ? 't' : 'n',
        a[rank - (transposes_a ? 1 : 2)].stride, b[rank - (transposes_b ? 1 : 2)].stride, c[rank - 2].stride,
        batch, step.x, step.y, step.out, alpha);
    for (const Run& run : std::span(runs).subspan(1)) {
      const size_t inner = work.calls.size();
      for (size_t i = 0; i < (run.count - 1) * inner; ++i) work.calls.push_back(work.calls[i] + run.step);
    }
    return work;
  }

  // Takes the place of a Transpose or of a scalar factor on the value `through`. A Transpose must leave
  // adjacent elements within `places` axes of the end.
  bool absorb(const Node& node, const Value& through, Shape& order, size_t places) {
    const std::string kind = operator_of(node);
    if (kind == "Transpose") {
      const Shape given = attribute(node, "perm", Shape());
      if (!order.empty() || !(leaves_adjacent_at(given, 1) || leaves_adjacent_at(given, places))) return false;
      order = given;
      return true;
    }
    const auto factor =
        kind == "Mul" || kind == "Div" ? per_channel(input_of(node, 1), through, 1) : std::nullopt;
    // It may give a scalar an axis.
    if (!factor || (shape_of(through).empty() && !shape_of(input_of(node, 1)).empty())) return false;
    const auto scaled = static_cast<float>(kind == "Mul" ? alpha * (*factor)[0] : alpha / (*factor)[0]);
    if (!std::isnormal(scaled) || std::abs(std::log2(std::abs(scaled))) > 20) return false;
    alpha = scaled;
    return true;
  }

  Shape order_a, order_b, order_c;
  float alpha = 1;
};

void map_batched(Layer& layer, const Node& node) {
  BatchedProduct product;
  bool has_vector = false;  // Possibly. It takes an axis from the product.
  const auto source_of = [&](Value value, Shape& order) {
    for (Node maker{nullptr}; (maker = value.GetProducerNode().node) != nullptr; value = input_of(maker, 0)) {
      const std::string kind = operator_of(maker);
      leave_out_if(kind == "DequantizeLinear", "it is quantized");
      if (only_reader(value) == nullptr || !layer.may_take(maker) || input_of(maker, 0) == nullptr ||
          input_of(maker, 0).IsConstantInitializer() || !product.absorb(maker, input_of(maker, 0), order, 2))
        break;
      layer.nodes.insert(layer.nodes.begin(), maker);
    }
    has_vector |= order.empty() && shape_of(value).size() < 2;
    return value.GetName();
  };
  layer.x = source_of(input_of(node, 0), product.order_a);
  layer.y = source_of(input_of(node, 1), product.order_b);
  while (!has_vector) {
    const Value result = output_of(layer.nodes.back());
    const Node next = only_reader(result);
    if (next == nullptr || !layer.may_take(next) || !product.absorb(next, result, product.order_c, 1)) break;
    layer.nodes.push_back(next);
  }
  layer.work = product;
}

}  // namespace

void map_product(Layer& layer, const Node& node) {
  const bool is_batched = operator_of(node) == "MatMul" && !input_of(node, 1).IsConstantInitializer();
  (is_batched ? map_batched : map_dense)(layer, node);
}

}  // namespace tilesmith::onnx
