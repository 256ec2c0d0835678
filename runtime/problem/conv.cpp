#include "runtime/problem/conv.h"

#include "runtime/error.h"

namespace tilesmith::conv {
namespace {

constexpr int64_t max_filter_elements = 1 << 20;
constexpr int32_t max_step = 1 << 10;

int64_t padded_h(const Key& key) { return int64_t{key[h]} + key[pad_top] + key[pad_bottom]; }
int64_t padded_w(const Key& key) { return int64_t{key[w]} + key[pad_left] + key[pad_right]; }

int32_t output_rows(const Key& key) {
  return static_cast<int32_t>((padded_h(key) - reach_h(key)) / key[stride_h] + 1);
}
int32_t output_columns(const Key& key) {
  return static_cast<int32_t>((padded_w(key) - reach_w(key)) / key[stride_w] + 1);
}
int32_t all_filters(const Key& key) { return key[filters]; }

template <Field total>
int32_t per_group(const Key& key) {
  return key[total] / key[groups];
}

// `shape` may be a slice of the tensor `whole`.
ts_tensor dense(const std::array<int64_t, 4>& shape, const std::array<int64_t, 4>& whole) {
  return {TS_F32,
          4,
          {shape[0], shape[1], shape[2], shape[3]},
          {whole[1] * whole[2] * whole[3], whole[2] * whole[3], whole[3], 1}};
}

Tensors tensors(const Key& key) {
  const auto images = [&](Field channels, Field rows, Field columns) -> std::array<int64_t, 4> {
    if (key[layout] == nhwc) return {key[batch], key[rows], key[columns], key[channels]};
    return {key[batch], key[channels], key[rows], key[columns]};
  };
  const std::array<int64_t, 4> bank{key[filters], key[group_c], key[size_h], key[size_w]};
  return {.x = dense(images(c, h, w), images(c, h, w)),
          .out = dense(images(filters, out_h, out_w), images(out_channels, out_h, out_w)),
          .weights = dense(bank, bank),
          .bias = {TS_F32, 1, {key[filters]}, {1}}};
}

void finish(Problem& problem) {
  Key& key = problem.key;
  for (const auto& [name, field] : {std::pair("c", c), {"filters", filters}}) {
    if (key[field] % key[groups] != 0)
      reject("{}={} is not divisible by groups={}", name, key[field], key[groups]);
  }
  if (key[out_channels] < key[filters])
    reject("out_channels={} cannot hold filters={}", key[out_channels], key[filters]);
  if (padded_h(key) < reach_h(key) || padded_w(key) < reach_w(key)) {
    reject("a filter that spans {}x{} does not fit in the padded {}x{} image", reach_h(key), reach_w(key),
           padded_h(key), padded_w(key));
  }
  if (key[stride_h] > max_step || key[stride_w] > max_step) unsupported("a stride may be {} at most", max_step);
  if (key[dilation_h] > max_step || key[dilation_w] > max_step)
    unsupported("a dilation may be {} at most", max_step);
  element_count("the padded image",
                {key[batch], key[c], padded_h(key) + key[stride_h], padded_w(key) + key[stride_w]}, max_size);
  element_count("one filter", {key[group_c], key[size_h], key[size_w]}, max_filter_elements);

  // Keys that make no difference take their defaults, so that one kernel serves them all.
  if (key[size_h] == 1) key[dilation_h] = 1;
  if (key[size_w] == 1) key[dilation_w] = 1;
  if (key[layout] == nchw && key[batch] == 1) key[out_channels] = key[filters];
  element_count("the output", {key[batch], key[out_channels], key[out_h], key[out_w]}, max_size);
  element_count("the filter bank", {key[filters], key[group_c], key[size_h], key[size_w]}, max_size);
}

double flops(const Key& key) {
  return 2.0 * key[filters] * key[group_c] * key[size_h] * key[size_w] * key[batch] * key[out_h] * key[out_w];
}

}  // namespace

const Operation& operation() {
  static const Operation& conv = *new Operation{
      .name = "conv",
      .settings =
          {{"c", c},
           {"h", h},
           {"w", w},
           {"filters", filters},
           {.name = "size", .field = size_h, .count = 2},
           {.name = "stride", .field = stride_h, .fallback = always<1>, .count = 2},
           {.name = "pad", .field = pad_top, .fallback = always<0>, .count = 4, .minimum = 0},
           {.name = "dilation", .field = dilation_h, .fallback = always<1>, .count = 2},
           {"groups", groups, always<1>},
           {.name = "layout", .field = layout, .fallback = always<nchw>, .words = {"nchw", "nhwc"}},
           {.name = "batch", .field = batch, .fallback = always<1>, .may_vary = true},
           {"out_channels", out_channels, all_filters},
           act_setting(),
           residual_setting(),
           device_setting(),
           {.name = "out_h", .field = out_h, .fallback = output_rows, .derived = true},
           {.name = "out_w", .field = out_w, .fallback = output_columns, .derived = true},
           {.name = "group_c", .field = group_c, .fallback = per_group<c>, .derived = true},
           {.name = "group_filters", .field = group_filters, .fallback = per_group<filters>, .derived = true}},
      .constants = {{"type", "f32"}},
      .finish = finish,
      .flops = flops,
      .tensors = tensors};
  return conv;
}

}  // namespace tilesmith::conv
