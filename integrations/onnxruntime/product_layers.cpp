// Gemm and MatMul.
#include <fmt/format.h>

#include <algorithm>

#include "integrations/onnxruntime/attention.h"
#include "integrations/onnxruntime/epilogue.h"

namespace tilesmith::onnx {
namespace {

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
  layer.inputs[slot::residual] = addend.GetName();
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
  take_addend(layer, node);
  fuse_epilogue(layer);
  if (std::ranges::count(layer.shift, 0.0) == n) layer.shift.clear();

  layer.work = [=, has_bias = !layer.shift.empty()](const Shapes& shapes) -> Work {
    const Shape& x = shapes[slot::x];
    if (x.empty()) throw std::invalid_argument("A is a scalar");
    Shape out = x;
    if (transposes_a) std::ranges::reverse(out);
    expect_depth(std::exchange(out.back(), n), k);
    return {out, fmt::format("gemm m={} n={} k={} trans={}{} const=b bias={}", count_of(out) / n, n, k,
                             transposes_a ? 't' : 'n', transposes_b ? 't' : 'n', has_bias ? "n" : "none")};
  };
}

// A product of two computed tensors.
Work multiply(const ComputedProduct& product, const Shape& x, const Shape& y) {
  if (x.empty() || y.empty()) throw std::invalid_argument("an input is a scalar");
  const View a(x.size() == 1 ? Shape{1, x[0]} : x, product.orders[slot::x]);
  const View b(y.size() == 1 ? Shape{y[0], 1} : y, product.orders[slot::y]);
  const int64_t k = a.columns();
  expect_depth(k, b.rows());
  const View c = View::of_result({a, b}, a.rows(), b.columns(), product.orders[slot::out]);
  Work work{c.stored};
  if (x.size() == 1) work.out.erase(work.out.end() - 2);
  if (y.size() == 1) work.out.pop_back();
  if (k == 0 || count_of(work.out) == 0) return work;

  const auto [batch, step] = split_batch({a, b, {}, {}, c}, work.calls);
  work.problem = fmt::format(
      "gemm m={} n={} k={} trans={}{} lda={} ldb={} ldc={} batch={} stride_a={} stride_b={} stride_c={} "
      "alpha={}",
      c.rows(), c.columns(), k, a.is_transposed ? 't' : 'n', b.is_transposed ? 't' : 'n', a.pitch(), b.pitch(),
      c.pitch(), batch, step[slot::x], step[slot::y], step[slot::out], product.alpha);
  return work;
}

void map_batched(Layer& layer, const Node& node) {
  ComputedProduct product;
  bool has_vector = false;  // Possibly. It takes an axis from the product.
  for (const auto input : {slot::x, slot::y}) {
    const Value source = product.take_input(layer, input, input_of(node, input));
    has_vector |= product.orders[input].empty() && shape_of(source).size() < 2;
  }
  if (!has_vector) {
    product.take_output(layer);
    if (fuse_attention(layer, product)) return;
  }
  layer.work = [=](const Shapes& shapes) { return multiply(product, shapes[slot::x], shapes[slot::y]); };
}

}  // namespace

void map_product(Layer& layer, const Node& node) {
  const bool is_batched = operator_of(node) == "MatMul" && !input_of(node, 1).IsConstantInitializer();
  (is_batched ? map_batched : map_dense)(layer, node);
}

}  // namespace tilesmith::onnx
