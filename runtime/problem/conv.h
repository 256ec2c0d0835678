#pragma once

#include "runtime/problem/problem.h"

// Two-dimensional convolution as neural networks define it (cross-correlation), plus a bias for each filter.
namespace tilesmith::conv {

// Kernels see the live layer: the given one without the outer taps that only ever meet padding, and turned into
// a row if it is a single column. It has the same image and output in memory.
enum Field : uint8_t {
  c = 1,
  filters,
  layout,
  batch,
  groups,
  out_channels,  // Of the tensor of which the output is a slice.
  group_c,
  group_filters,
  first_tap,  // The place of the live filter's corner in the given one.
  out_h,
  out_w,
  h,
  w,
  size_h,
  size_w,
  stride_h,
  stride_w,
  dilation_h,
  dilation_w,
  pad_top,
  pad_left,
  pad_bottom,
  pad_right
};

// The same fields as the problem's text has them.
namespace given {
enum Field : uint8_t {
  out_h = conv::pad_right + 1,
  out_w,
  h,
  w,
  size_h,
  size_w,
  stride_h,
  stride_w,
  dilation_h,
  dilation_w,
  pad_top,
  pad_left,
  pad_bottom,
  pad_right
};
}

enum Layout : uint8_t { nchw, nhwc };

// The pixels from a filter's first tap to its last.
constexpr int64_t reach_h(const Key& key) { return int64_t{key[size_h] - 1} * key[dilation_h] + 1; }
constexpr int64_t reach_w(const Key& key) { return int64_t{key[size_w] - 1} * key[dilation_w] + 1; }

}  // namespace tilesmith::conv
