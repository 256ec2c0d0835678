// conv3d and conv_transpose.
#include "runtime/problem/volumes.h"
#include "tuner/verify/plain_layer.h"

namespace tilesmith::volumes {
namespace {

// Along an axis, the input's pixel that a tap joins with an output, if there is one.
std::optional<int64_t> pixel_under(const Key& key, int axis, int64_t output, int64_t tap) {
  const int64_t shift = tap * key[dilation + axis] - key[before + axis];
  const int64_t step = key[stride + axis];
  if (is_transposed(key) && (output - shift) % step != 0) return std::nullopt;
  const int64_t pixel = is_transposed(key) ? (output - shift) / step : output * step + shift;
  return pixel >= 0 && pixel < key[pixels + axis] ? std::optional(pixel) : std::nullopt;
}

std::array<int64_t, 3> place_in(const Key& key, Field sizes, int64_t index) {
  const int64_t line = index / key[sizes + across];
  return {line / key[sizes + down] % key[sizes], line % key[sizes + down], index % key[sizes + across]};
}

void gather_patch(const Key& key, const Reals& input, int64_t output, std::span<double> terms) {
  const int64_t taps = product(key, size);
  const auto place = place_in(key, outputs, output);
  for (int64_t tap = 0; tap < taps; ++tap) {
    std::optional<int64_t> index = output / product(key, outputs);
    for (int axis = through; index && axis <= across; ++axis) {
      const auto pixel = pixel_under(key, axis, place[axis], place_in(key, size, tap)[axis]);
      index = pixel ? std::optional(*index * key[pixels + axis] + *pixel) : std::nullopt;
    }
    for (int64_t channel = 0; channel < key[c]; ++channel)
      terms[channel * taps + tap] = index ? input[*index * key[c] + channel] : 0;
  }
}

int64_t weight_offset(const Key& key, int64_t filter, int64_t term) {
  const int64_t taps = product(key, size);
  if (!is_transposed(key)) return filter * key[group_c] * taps + term;
  const int64_t channel = filter / key[group_filters] * key[group_c] + term / taps;
  return (channel * key[group_filters] + filter % key[group_filters]) * taps + term % taps;
}

TestCase test_case(const Problem& problem, InputGenerator& generator) {
  const Key key = problem.key;
  return layer_test_case(problem, generator,
                         {.channels = key[c],
                          .filters = key[filters],
                          .groups = key[groups],
                          .outputs = key[batch] * product(key, outputs),
                          .output_offset = [=](int64_t pixel) { return pixel * key[filters]; },
                          .weight_offset = std::bind_front(weight_offset, key),
                          .gather = std::bind_front(gather_patch, key)});
}

}  // namespace
}  // namespace tilesmith::volumes

namespace tilesmith::conv3d {
extern const Tester tester{volumes::test_case};
}

namespace tilesmith::conv_transpose {
extern const Tester tester{volumes::test_case};
}
