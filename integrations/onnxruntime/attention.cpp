#include "integrations/onnxruntime/attention.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilesmith::onnx {
namespace {

// If it is along the last axis.
bool take_softmax(Layer& layer) {
  const Follower next(layer);
  if (next.kind != "Softmax") return false;
  const auto axis = attribute<int64_t>(next.node, "axis", next.node.GetSinceVersion() < 13 ? 1 : -1);
  if (axis != -1 && axis != std::ssize(shape_of(layer.result())) - 1) return false;
  layer.nodes.push_back(next.node);
  return true;
}

// PyTorch writes Where(IsNaN(weights), 0, weights) for a query that the mask hides from every key.
bool take_zeros_for_nan(Layer& layer) {
  const Value weights = layer.result();
  auto reads = weights.GetConsumers();
  std::ranges::sort(reads, {}, [](const auto& read) { return read.index; });
  if (reads.size() != 2 || weights.IsGraphOutput() || reads[1].index != 2) return false;
  const Node test = reads[0].node;
  const Node choice = reads[1].node;
  if (operator_of(test) != "IsNaN" || operator_of(choice) != "Where" || !layer.may_take(test)) return false;
  const Node reader = layer.free_reader(output_of(test));
  const auto zero = constant_of<float>(input_of(choice, 1));
  if (reader == nullptr || reader.GetId() != choice.GetId() || !zero || zero->size() != 1 || (*zero)[0] != 0 ||
      shape_of(input_of(choice, 1)).size() > 2)
    return false;
  layer.nodes.insert(layer.nodes.end(), {test, choice});
  return true;
}

Work attend(const ComputedProduct& product, const char* undefined, bool has_mask, const Shapes& shapes) {
  PerInput<View> views;
  auto& [q, k, v, mask, out] = views;
  for (const auto input : {slot::x, slot::y, slot::z}) views[input] = {shapes[input], product.orders[input]};
  mask = {with_rank(shapes[slot::mask], std::max<size_t>(shapes[slot::mask].size(), 2)), {}};
  expect_depth(q.columns(), k.rows());
  const Shape scores = broadcast_shape({q.rows(), k.columns()}, {mask.rows(), mask.columns()});
  const int64_t queries = scores[0];
  const int64_t keys = scores[1];
  expect_depth(keys, v.rows());
  out = View::of_result({q, k, v, mask}, queries, v.columns(), product.orders[slot::out]);
  Work work{out.stored};
  if (keys == 0 || count_of(work.out) == 0) return work;

  const auto widen = [&](slot::Slot input, int64_t rows, int64_t columns) {
    Shape sizes = views[input].sizes;
    sizes.end()[-2] = rows;
    sizes.back() = columns;
    views[input] = View::with_sizes(sizes, product.orders[input]);
    work.widened[input] = views[input].stored;
  };
  const int64_t depth = std::max<int64_t>(q.columns(), 1);
  widen(slot::x, queries, depth);
  widen(slot::y, depth, keys);
  if (has_mask) widen(slot::mask, mask.rows(), keys);
  const auto [batch, step] = split_batch(views, work.calls);
  work.problem = fmt::format(
      "attention queries={} keys={} depth={} value_depth={} batch={} mask={} undefined={} ldq={} ldk={} "
      "ldv={} ldout={} stride_q={} stride_k={} stride_v={} stride_mask={} stride_out={} alpha={}",
      queries, keys, depth, v.columns(), batch,
      !has_mask          ? "none"
      : mask.rows() == 1 ? "keys"
                         : "pairs",
      undefined, q.pitch(), k.pitch(), v.pitch(), out.pitch(), step[slot::x], step[slot::y], step[slot::z],
      step[slot::mask], step[slot::out], product.alpha);
  return work;
}

}  // namespace

bool fuse_attention(Layer& layer, ComputedProduct scores) {
  // The problem takes a row for each query and each key.
  if (leaves_adjacent_at(scores.orders[slot::x], 2) || !leaves_adjacent_at(scores.orders[slot::y], 2) ||
      !scores.orders[slot::out].empty())
    return false;
  Layer longer = layer;
  const Follower sum(longer);
  const bool has_mask = sum.kind == "Add";
  if (has_mask) {
    longer.inputs[slot::mask] = sum.other.GetName();
    longer.nodes.push_back(sum.node);
  }
  if (!take_softmax(longer)) return false;
  const char* undefined = take_zeros_for_nan(longer) ? "zero" : "nan";
  const Follower means(longer);
  if (means.kind != "MatMul" || !means.takes_result_first || shape_of(means.other).size() < 2) return false;
  longer.nodes.push_back(means.node);
  scores.is_past_softmax = true;
  scores.take_input(longer, slot::z, means.other);
  scores.take_output(longer);
  longer.work = std::bind_front(attend, scores, undefined, has_mask);
  layer = std::move(longer);
  return true;
}

}  // namespace tilesmith::onnx
