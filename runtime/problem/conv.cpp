#include "runtime/problem/conv.h"

#include "runtime/error.h"

namespace tilesmith::conv {
namespace {

constexpr int32_t max_stride = 1 << 10;

// The rows or the columns of the given layer.
struct Axis {
  Axis(const Key& key, int across)
      : pixels(key[given::h + across]),
        size(key[given::size_h + across]),
        stride(key[given::stride_h + across]),
        dilation(key[given::dilation_h + across]),
        before(key[given::pad_top + across]),
        after(key[given::pad_bottom + across]) {}

  [[nodiscard]] int64_t padded() const { return before + pixels + after; }
  [[nodiscard]] int64_t reach() const { return (size - 1) * dilation + 1; }
  [[nodiscard]] int64_t outputs() const { return (padded() - reach()) / stride + 1; }

  // Drops the taps at either end that meet no pixel, with their padding. Returns how many it dropped before.
  int64_t trim() {
    const auto taps_in = [&](int64_t length) {
      return (std::max<int64_t>(length, 0) + dilation - 1) / dilation;
    };
    const int64_t leading = std::min({taps_in(before - (outputs() - 1) * stride), before / dilation, size - 1});
    const int64_t trailing =
        std::clamp<int64_t>(size - taps_in(before + pixels), 0, std::min(after / dilation, size - 1 - leading));
    size -= leading + trailing;
    before -= leading * dilation;
    after -= trailing * dilation;
    if (size == 1) dilation = 1;
    return leading;
  }

  void make_live(Key& key, int across) const {
    for (const auto& [field, value] : {std::pair(out_h, outputs()),
                                       {h, pixels},
                                       {size_h, size},
                                       {stride_h, stride},
                                       {dilation_h, dilation},
                                       {pad_top, before},
                                       {pad_bottom, after}})
      key[field + across] = static_cast<int32_t>(value);
  }

  int64_t pixels, size, stride, dilation, before, after;
};

void derive_live_layer(Key& key) {
  Axis down(key, 0);
  Axis across(key, 1);
  const bool is_column = across.padded() == 1;
  const int64_t row_length = across.size;
  key[first_tap] = static_cast<int32_t>(down.trim() * row_length + across.trim());
  down.make_live(key, is_column ? 1 : 0);
  across.make_live(key, is_column ? 0 : 1);
}

int32_t all_filters(const Key& key) { return key[filters]; }

template <Field total>
int32_t per_group(const Key& key) {
  return key[total] / key[groups];
}

Tensors tensors(const Key& key) {
  const auto images = [&](Field channels, int rows, int columns) {
    return key[layout] == nhwc ? dense_tensor({key[batch], key[rows], key[columns], key[channels]})
                               : dense_tensor({key[batch], key[channels], key[rows], key[columns]});
  };
  Tensors all{images(c, given::h, given::w), {}, images(out_channels, given::out_h, given::out_w)};
  all[Operand::out].shape[key[layout] == nhwc ? 3 : 1] = key[filters];
  all[Operand::weights] = dense_tensor({key[filters], key[group_c], key[given::size_h], key[given::size_w]});
  all[Operand::bias] = {{}, 1, {key[filters]}, {1}};
  return all;
}

void finish(Problem& problem) {
  Key& key = problem.key;
  check_groups(key[c], key[filters], key[groups]);
  if (key[out_channels] < key[filters])
    reject("out_channels={} cannot hold filters={}", key[out_channels], key[filters]);
  const Axis down(key, 0);
  const Axis across(key, 1);
  if (down.padded() < down.reach() || across.padded() < across.reach()) {
    reject("a filter that spans {}x{} does not fit in the padded {}x{} image", down.reach(), across.reach(),
           down.padded(), across.padded());
  }
  if (std::max(down.stride, across.stride) > max_stride) unsupported("a stride may be {} at most", max_stride);
  element_count("the padded image",
                {key[batch], key[c], down.padded() + down.stride, across.padded() + across.stride}, max_size);
  element_count("one filter", {key[group_c], down.size, across.size}, max_filter_elements);

  key[bias_field] = 1;
  // Keys that make no difference take their defaults, so that one kernel serves them all.
  if (down.size == 1) key[given::dilation_h] = 1;
  if (across.size == 1) key[given::dilation_w] = 1;
  if (key[layout] == nchw && key[batch] == 1) key[out_channels] = key[filters];
  element_count("the output", {key[batch], key[out_channels], down.outputs(), across.outputs()}, max_size);
  element_count("the filter bank", {key[filters], key[group_c], down.size, across.size}, max_size);
  key[given::out_h] = static_cast<int32_t>(down.outputs());
  key[given::out_w] = static_cast<int32_t>(across.outputs());
  derive_live_layer(key);
}

Key weights_key(const Key& key) {
  Key rest = key;
  for (const int field : std::initializer_list<int>{batch, out_channels, h, w, out_h, out_w, given::h, given::w,
                                                    given::out_h, given::out_w})
    rest[field] = 0;
  return rest;
}

// finish() gives it its value.
Setting live(std::string_view name, Field field, int count = 1, int32_t minimum = 1) {
  return {
      .name = name, .field = field, .fallback = always<0>, .count = count, .minimum = minimum, .derived = true};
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
           open_setting("h", given::h),
           open_setting("w", given::w),
           {"filters", filters},
           {.name = "size", .field = given::size_h, .count = 2},
           {.name = "stride", .field = given::stride_h, .fallback = always<1>, .count = 2},
           {.name = "pad", .field = given::pad_top, .fallback = always<0>, .count = 4, .minimum = 0},
           {.name = "dilation", .field = given::dilation_h, .fallback = always<1>, .count = 2},
           {"groups", groups, always<1>},
           type_setting(),
           out_type_setting(),
           {.name = "layout", .field = layout, .fallback = always<nchw>, .words = {"nchw", "nhwc"}},
           {.name = "batch", .field = batch, .fallback = always<1>, .may_vary = true},
           {"out_channels", out_channels, all_filters},
           act_setting(),
           residual_setting(),
           device_setting(),
           live("live_h", h),
           live("live_w", w),
           live("live_size", size_h, 2),
           live("live_stride", stride_h, 2),
           live("live_pad", pad_top, 4, 0),
           live("live_dilation", dilation_h, 2),
           live("out_h", out_h),
           live("out_w", out_w),
           {.name = "group_c", .field = group_c, .fallback = per_group<c>, .derived = true},
           {.name = "group_filters", .field = group_filters, .fallback = per_group<filters>, .derived = true}},
      .types = {f32, bf16, f16},
      .features = {{"groups", value_of<groups>},
                   {"group_c", value_of<group_c>},
                   {"group_filters", value_of<group_filters>},
                   {"batch", value_of<batch>},
                   {"out_h", value_of<out_h>},
                   {"out_w", value_of<out_w>},
                   {"size_h", value_of<size_h>},
                   {"size_w", value_of<size_w>},
                   {"stride_w", value_of<stride_w>},
                   {"dilation_w", value_of<dilation_w>},
                   {"act=none", has_value<act_field, 0>},
                   {"out_h_padded_to_4", padding_of<out_h, 4>},
                   {"out_w_padded_to_4", padding_of<out_w, 4>},
                   {"out_w_padded_to_6", padding_of<out_w, 6>},
                   {"out_w_padded_to_8", padding_of<out_w, 8>},
                   {"out_w_padded_to_16", padding_of<out_w, 16>},
                   {"filters_padded_to_8", padding_of<group_filters, 8>},
                   {"filters_padded_to_16", padding_of<group_filters, 16>},
                   {"filters_padded_to_24", padding_of<group_filters, 24>},
                   {"filters_padded_to_64", padding_of<group_filters, 64>}},
      .finish = finish,
      .flops = flops,
      .tensors = tensors,
      .weights_key = weights_key};
  return conv;
}

}  // namespace tilesmith::conv
