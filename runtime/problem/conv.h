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
  dilation_h,
  dilation_w,
  groups,
  out_channels,  // Of the tensor of which the output is a slice.
  out_h,
  out_w,
  group_c,
  group_filters
};
enum Layout : uint8_t { nchw, nhwc };

// The pixels from a filter's first tap to its last.
constexpr int64_t reach_h(const Key& key) { return int64_t{key[size_h] - 1} * key[dilation_h] + 1; }
constexpr int64_t reach_w(const Key& key) { return int64_t{key[size_w] - 1} * key[dilation_w] + 1; }

const Operation& operation();

}  // namespace tilesmith::conv
