// The operations that treat each channel of NHWC images by itself. Their keys begin alike.
#pragma once

#include "runtime/problem/problem.h"

namespace tilesmith::images {

enum Field : uint8_t { c = 1, h, w, batch, out_h, out_w, first_own_field };

// `operation`, with the settings and the constants that they all have.
const Operation& completed(Operation operation);
// The input and the output.
Tensors tensors(const Key& key);
// Checks both against the limits.
void set_output(Key& key, int64_t rows, int64_t columns);

inline double outputs(const Key& key) { return 1.0 * key[batch] * key[out_h] * key[out_w] * key[c]; }

}  // namespace tilesmith::images

// The largest or the mean of the pixels in each window.
namespace tilesmith::pool {

enum Field : uint8_t {
  kind = images::first_own_field,
  size_h,
  size_w,
  stride_h,
  stride_w,
  pad_top,
  pad_left,
  pad_bottom,
  pad_right
};
enum Kind : uint8_t { largest, mean, mean_with_padding };

}  // namespace tilesmith::pool

// Enlarges each image by a whole factor along each axis.
namespace tilesmith::upsample {

enum Field : uint8_t { mode = images::first_own_field, factor_h, factor_w };
enum Mode : uint8_t { nearest, linear, linear_corners };

}  // namespace tilesmith::upsample
