#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/problem/conv.h"
#include "tuner/verify/plain_product.h"

namespace tilesmith {
namespace {

using namespace conv;

// The inputs under one output pixel, group by group in the order of a filter's weights.
void gather_patch(const Key& key, const Reals& images, int64_t pixel, std::span<double> terms) {
  const int64_t area = int64_t{key[given::h]} * key[given::w];
  const int64_t channel_step = key[layout] == nhwc ? 1 : area;
  const int64_t pixel_step = key[layout] == nhwc ? key[c] : 1;
  const int64_t taps = int64_t{key[given::size_h]} * key[given::size_w];
  const int64_t image = pixel / key[given::out_w] / key[given::out_h] * area * key[c];
  for (int64_t tap = 0; tap < taps; ++tap) {
    const int64_t y = pixel / key[given::out_w] % key[given::out_h] * key[given::stride_h] -
                      key[given::pad_top] + tap / key[given::size_w] * key[given::dilation_h];
    const int64_t x = pixel % key[given::out_w] * key[given::stride_w] - key[given::pad_left] +
                      tap % key[given::size_w] * key[given::dilation_w];
    const bool is_inside = y >= 0 && y < key[given::h] && x >= 0 && x < key[given::w];
    for (int64_t channel = 0; channel < key[c]; ++channel) {
      terms[channel * taps + tap] =
          is_inside ? images[image + (y * key[given::w] + x) * pixel_step + channel * channel_step] : 0;
    }
  }
}

// Changes small rectangles of the images, each in one channel or in all.
void mask(const Key& key, const Reals& images, InputGenerator& generator) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  // A pixel becomes itself times the first, plus the second.
  constexpr std::array<std::pair<float, float>, 10> changes{{{0, 0},
                                                             {0, NAN},
                                                             {0, 1e20F},
                                                             {7, 0},
                                                             {0, 0},
                                                             {0, -infinity},
                                                             {1, -9999},
                                                             {40, 0},
                                                             {0.1F, 0},
                                                             {1e-6F, 0}}};
  const int64_t area = int64_t{key[given::h]} * key[given::w];
  const auto below = [&](int64_t count) { return static_cast<int64_t>(generator.below(count)); };
  const size_t first_change = generator.below(changes.size()) + area;
  const int64_t reach_h = int64_t{key[given::size_h] - 1} * key[given::dilation_h] + 1;
  const int64_t reach_w = int64_t{key[given::size_w] - 1} * key[given::dilation_w] + 1;
  const int64_t count = 2 + key[batch] * area / (16 * reach_h * reach_w + 100);
  for (int64_t turn = 0; turn < count; ++turn) {
    const auto [factor, addend] = changes[(first_change + turn) % changes.size()];
    // What lowers the pixels must cover a window to matter.
    const bool lowers = addend == 0 && factor < 1;
    const int64_t item = below(key[batch]);
    const int64_t top = below(key[given::h]);
    const int64_t left = below(key[given::w]);
    const int64_t bottom = std::min<int64_t>(key[given::h], top + 1 + below(2) + (lowers ? reach_h : 0));
    const int64_t right = std::min<int64_t>(key[given::w], left + 1 + below(2) + (lowers ? reach_w : 0));
    const int64_t first = lowers ? 0 : below(key[c]);
    for (int64_t channel = first; channel < (lowers ? key[c] : first + 1); ++channel) {
      for (int64_t y = top; y < bottom; ++y) {
        for (int64_t pixel = y * key[given::w] + left; pixel < y * key[given::w] + right; ++pixel) {
          const int64_t place =
              item * area * key[c] + (key[layout] == nhwc ? pixel * key[c] + channel : channel * area + pixel);
          images.set(place, (factor == 0 ? 0 : factor * images[place]) + addend);
        }
      }
    }
  }
}

TestCase conv_test_case(const Problem& problem, InputGenerator& generator) {
  const Key key = problem.key;
  const Reals x = generator.reals(Operand::x);
  const Reals weights = generator.reals(Operand::weights);
  const Reals bias = generator.reals(Operand::bias);
  const Reals residual = generator.residual();

  std::vector<float> channel_scales(key[c]);
  std::ranges::generate(channel_scales, [&] { return generator.scale(); });
  // The worst scales: a sum is at its full size from its first term on, so every later addition rounds at that
  // size.
  for (int channel = 0; generator.input_kind() == TestInput::non_negative && channel < key[c]; ++channel)
    channel_scales[channel] = channel % key[group_c] == 0
                                  ? generator.largest_scale()
                                  : std::min(channel_scales[channel], generator.largest_scale() / 64);
  const int64_t run = key[layout] == nhwc ? 1 : int64_t{key[given::h]} * key[given::w];
  for (int64_t i = 0; i < x.size(); ++i) x.set(i, channel_scales[i / run % key[c]] * generator.input());

  if (generator.input_kind() == TestInput::masked) mask(key, x, generator);

  const int64_t pixels = int64_t{key[given::out_h]} * key[given::out_w];
  const int64_t filter_step = key[layout] == nhwc ? 1 : pixels;
  const auto pixel_offset = [=](int64_t pixel) {
    return key[layout] == nhwc ? pixel * key[out_channels]
                               : pixel / pixels * pixels * key[out_channels] + pixel % pixels;
  };
  const int64_t depth = weights.size() / key[filters];
  for (int64_t filter = 0; filter < key[filters]; ++filter) {
    const float scale = generator.scale();
    const float* group_scales = &channel_scales[filter / key[group_filters] * key[group_c]];
    double squares = 0;
    for (int64_t term = 0; term < depth; ++term) {
      const float weight = scale * generator.weight();
      weights.set(filter * depth + term, weight);
      squares += std::pow(weight * group_scales[term * key[group_c] / depth], 2);
    }
    // The error is relative to the sums, so an addend far above them would measure only its own rounding.
    const auto typical_sum = static_cast<float>(
        is_exact(generator.input_kind()) ? 1 : std::sqrt(squares * key[group_c] / depth) / 8);
    bias.set(filter, typical_sum * generator.weight());
    for (int64_t pixel = 0; key[residual_field] != no_residual && pixel < key[batch] * pixels; ++pixel)
      residual.set(pixel_offset(pixel) + filter * filter_step, typical_sum * generator.weight());
  }
  if (generator.input_kind() == TestInput::non_finite) {
    for (const float stray : {NAN, HUGE_VALF}) x.set(static_cast<int64_t>(generator.below(x.size())), stray);
  }

  const PlainProduct product{
      .out_type = out_type(key),
      .rows = key[batch] * pixels,
      .rows_per_item = key[batch] * pixels,
      .columns = key[filters],
      .depth = depth,
      .groups = key[groups],
      .left = [=](int64_t pixel, std::span<double> terms) { gather_patch(key, x, pixel, terms); },
      .right = [=](int64_t, int64_t k, int64_t filter) { return weights[filter * depth + k]; },
      .row_offset = pixel_offset,
      .column_stride = filter_step,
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

}  // namespace

namespace conv {
extern const Tester tester{conv_test_case, Accuracy::standard, TestInput::masked};
}

}  // namespace tilesmith
