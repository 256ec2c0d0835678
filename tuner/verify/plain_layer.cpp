#include "tuner/verify/plain_layer.h"

#include <algorithm>
#include <cmath>

#include "tuner/verify/plain_product.h"

namespace tilesmith {

TestCase layer_test_case(const Problem& problem, InputGenerator& generator, const PlainLayer& layer) {
  const Key key = problem.key;
  const Reals x = generator.reals(Operand::x);
  const Reals weights = generator.reals(Operand::weights);
  const Reals bias = generator.reals(Operand::bias);
  const Reals residual = generator.residual();

  const int group_c = layer.channels / layer.groups;
  std::vector<float> channel_scales(layer.channels);
  std::ranges::generate(channel_scales, [&] { return generator.scale(); });
  // The worst scales: a sum is at its full size from its first term on, so every later addition rounds at that
  // size.
  for (int channel = 0; generator.input_kind() == TestInput::non_negative && channel < layer.channels;
       ++channel)
    channel_scales[channel] = channel % group_c == 0
                                  ? generator.largest_scale()
                                  : std::min(channel_scales[channel], generator.largest_scale() / 64);
  for (int64_t i = 0; i < x.size(); ++i)
    x.set(i, channel_scales[i / layer.channel_step % layer.channels] * generator.input());

  if (generator.input_kind() == TestInput::masked) layer.mask(x, generator);

  const int64_t depth = weights.size() / layer.filters;
  for (int64_t filter = 0; filter < layer.filters; ++filter) {
    const float scale = generator.scale();
    const float* group_scales = &channel_scales[filter / (layer.filters / layer.groups) * group_c];
    double squares = 0;
    for (int64_t term = 0; term < depth; ++term) {
      const float weight = scale * generator.weight();
      weights.set(layer.weight_offset(filter, term), weight);
      squares += std::pow(weight * group_scales[term * group_c / depth], 2);
    }
    // The error is relative to the sums, so an addend far above them would measure only its own rounding.
    const auto typical_sum =
        static_cast<float>(is_exact(generator.input_kind()) ? 1 : std::sqrt(squares * group_c / depth) / 8);
    bias.set(filter, typical_sum * generator.weight());
    for (int64_t pixel = 0; key[residual_field] != no_residual && pixel < layer.outputs; ++pixel)
      residual.set(layer.output_offset(pixel) + filter * layer.filter_step, typical_sum * generator.weight());
  }
  if (generator.input_kind() == TestInput::non_finite) {
    for (const float stray : {NAN, HUGE_VALF}) x.set(static_cast<int64_t>(generator.below(x.size())), stray);
  }

  const PlainProduct product{
      .out_type = out_type(key),
      .rows = layer.outputs,
      .rows_per_item = layer.outputs,
      .columns = layer.filters,
      .depth = depth,
      .groups = layer.groups,
      .left = std::bind_front(layer.gather, x),
      .right = [=, offset = layer.weight_offset](int64_t, int64_t k,
                                                 int64_t filter) { return weights[offset(filter, k)]; },
      .row_offset = layer.output_offset,
      .column_stride = layer.filter_step,
      .addend = [=](int64_t, int64_t filter) { return bias[filter]; },
      .epilogue = PlainEpilogue(problem),
      .residual = residual,
      .has_scale_per_column = true,
      .promised_error = promised_error(problem),
      .may_truncate = may_truncate(key)};
  return {.x = x.buffer(),
          .weights = weights.buffer(),
          .bias = bias.buffer(),
          .residual = residual.buffer(),
          .initial_out = generator.buffer(Operand::out),
          .make_check = [=, input_kind = generator.input_kind()] {
            return make_product_check(product, input_kind);
          }};
}

}  // namespace tilesmith
