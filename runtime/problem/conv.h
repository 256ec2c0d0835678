#pragma once

#include "runtime/problem/problem.h"

// Two-dimensional convolution as neural networks define it (cross-correlation), plus a bias for each filter.
namespace tilesmith::conv {

inline constexpr int32_t id = 1;

enum Field : uint8_t {
  c = 1,
  h,
  w,
  filters,
  size_h,
  size_w,
  stride_h,
  stride_w,
  pad_top,
  pad_left,
  pad_bottom,
  pad_right,
  layout,
  batch,
  out_h,
  out_w
};
enum Layout : uint8_t { nchw, nhwc };

const Operation& operation();

}  // namespace tilesmith::conv
