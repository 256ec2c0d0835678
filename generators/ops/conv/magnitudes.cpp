#include "generators/ops/conv/magnitudes.h"

#include "generators/ops/conv/filters.h"

#include "generators/loops/fold.h"
#include "generators/matmul/paired_sums.h"
#include "generators/ops/conv/definition.h"

namespace tilesmith::conv {
namespace {

const Var step("step");

// Any float's square is a finite double.
Expr square(const Expr& value) { return Halide::cast<double>(value) * Halide::cast<double>(value); }
Expr root_mean(const Expr& squares, const Expr& count) {
  return Halide::cast<float>(sqrt(squares / Halide::cast<double>(count)));
}

}  // namespace

KernelBuilder::PackedWeights filter_magnitudes(KernelBuilder& kernel, const Layer& layer) {
  const Var filter("filter");
  const Var group("group");
  const Expr count = kernel[group_filters];
  auto packed = kernel.packed_weights({{count + cache_line}, {kernel[groups]}});
  const Nest nest(packed.written, {{{filter, count + cache_line}, {group, kernel[groups]}}});
  const Term term = term_at(kernel, step);
  const Expr weight = layer.weights({term.x, term.y, term.channel, group * count + min(filter, count - 1)});
  const Expr squares = folded(nest, {}, {{{step, terms_per_filter(kernel)}}}, square(weight), Fold::sum);
  nest.store({}, {filter, group}, magnitude_of(root_mean(squares, terms_per_filter(kernel))));
  return packed;
}

double filter_magnitudes_growth(const Key& key) {
  return widening(key) * (1.0 + 1.0 * cache_line / key[group_filters]) / key[group_c] / key[size_h] /
         key[size_w];
}

Array image_magnitudes(KernelBuilder& kernel, const Layer& layer) {
  constexpr int parts = 8;  // Whatever the threads, so that the result does not depend on them.
  const int lanes = kernel.lanes();
  const Expr size = kernel.once(kernel[c] * kernel[h] * kernel[w]);
  const Expr steps = kernel.once(ceil_div(size, parts * lanes));
  const Array of_parts = kernel.shared_scratch("part_sizes", {kernel[batch] * parts});
  const Nest nest(of_parts, {{{task, kernel[batch] * parts, Run::parallel}}});
  const Expr index = (task % parts * steps + step) * lanes + lane;
  const Expr pixel = load_or_zero(below(index, size, lanes), layer.image({task / parts * size + index}));
  const Expr is_finite = (Halide::reinterpret<int32_t>(pixel) & INT32_MAX) <
                         kernel.member(Halide::Int(32), offsetof(KernelCall, infinity));
  const Expr squares =
      folded(nest, {{lane, lanes, Run::vectorized}}, {{{step, steps}}, {first_lane(index) < size}},
             square(only_if(is_finite, pixel)), Fold::sum);
  nest.store({}, {task}, root_mean(folded_lanes(nest, lanes, squares, Fold::sum), size));

  const Var image("image");
  Array magnitudes = kernel.shared_scratch("image_magnitudes", {kernel[batch]});
  const Nest whole(magnitudes, {{{image, kernel[batch]}}});
  whole.store(
      {}, {image},
      magnitude_of(root_mean(
          folded(whole, {}, {{{step, parts}}}, square(of_parts({image * parts + step})), Fold::sum), 1)));
  return magnitudes;
}

}  // namespace tilesmith::conv
