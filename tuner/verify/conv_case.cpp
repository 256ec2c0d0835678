#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/problem/conv.h"
#include "tuner/verify/plain_layer.h"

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
  const bool is_nhwc = key[layout] == nhwc;
  const int64_t pixels = int64_t{key[given::out_h]} * key[given::out_w];
  const int64_t depth = int64_t{key[group_c]} * key[given::size_h] * key[given::size_w];
  return layer_test_case(problem, generator,
                         {.channels = key[c],
                          .filters = key[filters],
                          .groups = key[groups],
                          .outputs = key[batch] * pixels,
                          .channel_step = is_nhwc ? 1 : int64_t{key[given::h]} * key[given::w],
                          .filter_step = is_nhwc ? 1 : pixels,
                          .output_offset =
                              [=](int64_t pixel) {
                                return is_nhwc ? pixel * key[out_channels]
                                               : pixel / pixels * pixels * key[out_channels] + pixel % pixels;
                              },
                          .weight_offset = [=](int64_t filter, int64_t term) { return filter * depth + term; },
                          .gather = std::bind_front(gather_patch, key),
                          .mask = std::bind_front(mask, key)});
}

}  // namespace

namespace conv {
extern const Tester tester{conv_test_case, Accuracy::standard, TestInput::masked};
}

}  // namespace tilesmith
