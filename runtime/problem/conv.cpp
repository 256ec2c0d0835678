#include "runtime/problem/conv.h"

#include "runtime/error.h"

namespace tilesmith::conv {
namespace {

constexpr int64_t max_filter_elements = 1 << 20;
constexpr int32_t max_stride = 1 << 10;

int64_t padded_h(const Key& key) { return int64_t{key[h]} + key[pad_top] + key[pad_bottom]; }
int64_t padded_w(const Key& key) { return int64_t{key[w]} + key[pad_left] + key[pad_right]; }

int32_t output_rows(const Key& key) {
  return static_cast<int32_t>((padded_h(key) - key[size_h]) / key[stride_h] + 1);
}
int32_t output_columns(const Key& key) {
  return static_cast<int32_t>((padded_w(key) - key[size_w]) / key[stride_w] + 1);
}

Operands operands(const Key& key) {
  return {
      .x = element_count("the image", {key[batch], key[c], key[h], key[w]}, max_size),
      .out = element_count("the output", {key[batch], key[filters], key[out_h], key[out_w]}, max_size),
      .weights = element_count("the filter bank", {key[filters], key[c], key[size_h], key[size_w]}, max_size),
      .bias = key[filters]};
}

void finish(Problem& problem) {
  const Key& key = problem.key;
  if (padded_h(key) < key[size_h] || padded_w(key) < key[size_w]) {
    reject("a {}x{} filter does not fit in the padded {}x{} image", key[size_h], key[size_w], padded_h(key),
           padded_w(key));
  }
  if (key[stride_h] > max_stride || key[stride_w] > max_stride)
    unsupported("a stride may be {} at most", max_stride);
  element_count("the padded image",
                {key[batch], key[c], padded_h(key) + key[stride_h], padded_w(key) + key[stride_w]}, max_size);
  element_count("one filter", {key[c], key[size_h], key[size_w]}, max_filter_elements);
  operands(key);
}

double flops(const Key& key) {
  const Operands sizes = operands(key);
  return 2.0 * static_cast<double>(sizes.out) * key[c] * key[size_h] * key[size_w];
}

}  // namespace

const Operation& operation() {
  static const Operation conv{
      .name = "conv",
      .settings = {{"c", c},
                   {"h", h},
                   {"w", w},
                   {"filters", filters},
                   {.name = "size", .field = size_h, .count = 2},
                   {.name = "stride", .field = stride_h, .fallback = always<1>, .count = 2},
                   {.name = "pad", .field = pad_top, .fallback = always<0>, .count = 4, .minimum = 0},
                   {.name = "layout", .field = layout, .fallback = always<nchw>, .words = {"nchw", "nhwc"}},
                   {"batch", batch, always<1>},
                   device_setting(),
                   {.name = "out_h", .field = out_h, .fallback = output_rows, .derived = true},
                   {.name = "out_w", .field = out_w, .fallback = output_columns, .derived = true}},
      .constants = {{"type", "f32"}, {"dilation", "1"}, {"groups", "1"}, {"act", "none"}, {"residual", "none"}},
      .finish = finish,
      .flops = flops,
      .operands = operands};
  return conv;
}

}  // namespace tilesmith::conv
