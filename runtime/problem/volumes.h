// conv3d, and conv_transpose, whose images are volumes of one slice. Channels come last.
#pragma once

#include "runtime/problem/problem.h"

namespace tilesmith::volumes {

// From `pixels` to `after`, each has a field for each axis: through the slices, down the rows and across.
enum Field : uint8_t {
  c = 1,
  filters = 2,
  groups = 3,
  batch = 4,
  group_c = 5,
  group_filters = 6,
  pixels = 7,
  outputs = pixels + 3,
  size = outputs + 3,
  stride = size + 3,
  dilation = stride + 3,
  before = dilation + 3,  // The padding. conv_transpose cuts it from its output.
  after = before + 3,
  out_pad = after + 3,     // What conv_transpose then adds at the end.
  given_pad = out_pad + 3  // conv_transpose's `pad`, which has two axes.
};
inline constexpr int through = 0, down = 1, across = 2;

constexpr bool is_transposed(const Key& key) { return key[0] == conv_transpose::id; }
constexpr int64_t reach(const Key& key, int axis) {
  return int64_t{key[size + axis] - 1} * key[dilation + axis] + 1;
}
// Of the three.
constexpr int64_t product(const Key& key, Field field) {
  return int64_t{key[field]} * key[field + 1] * key[field + 2];
}

}  // namespace tilesmith::volumes
