#include "runtime/problem/volumes.h"

#include "runtime/error.h"

namespace tilesmith::volumes {
namespace {

constexpr int64_t max_window_elements = 1 << 26;

void take_two_axes(Key& key) {
  key[pixels] = key[size] = key[stride] = key[dilation] = 1;
  for (const int axis : {down, across}) {
    if (key[size + axis] > 1 && key[stride + axis] > 1 && key[dilation + axis] > 1)
      unsupported("conv_transpose takes a stride or a dilation along an axis, but not both");
    key[before + axis] = key[given_pad + axis - 1];
    key[after + axis] = key[given_pad + axis + 1];
  }
}

int64_t count_outputs(const Key& key, int axis) {
  const int64_t padding = int64_t{key[before + axis]} + key[after + axis];
  if (is_transposed(key)) {
    const int64_t whole =
        int64_t{key[pixels + axis] - 1} * key[stride + axis] + reach(key, axis) + key[out_pad + axis];
    element_count("the output with its padding", {whole}, max_size);
    if (whole <= padding) reject("pad cuts all of the output's {} pixels", whole);
    return whole - padding;
  }
  const int64_t padded = element_count("the padded input", {key[pixels + axis] + padding}, max_size);
  if (padded < reach(key, axis))
    reject("a filter that spans {} does not fit in the padded input's {}", reach(key, axis), padded);
  return (padded - reach(key, axis)) / key[stride + axis] + 1;
}

void finish(Problem& problem) {
  Key& key = problem.key;
  check_groups(key[c], key[filters], key[groups]);
  key[bias_field] = 1;
  key[group_c] = key[c] / key[groups];
  key[group_filters] = key[filters] / key[groups];
  if (is_transposed(key)) take_two_axes(key);
  for (const int axis : {through, down, across}) {
    if (key[size + axis] == 1) key[dilation + axis] = 1;
    key[outputs + axis] = static_cast<int32_t>(count_outputs(key, axis));
  }
  const auto count = [&](const char* what, int64_t factor, Field field, int64_t limit) {
    return element_count(what, {factor, key[field], key[field + 1], key[field + 2]}, limit);
  };
  count("the input", int64_t{key[batch]} * key[c], pixels, max_size);
  count("the output", int64_t{key[batch]} * key[filters], outputs, max_size);
  count("one filter", key[group_c], size, max_filter_elements);
  count("the filter bank", int64_t{key[group_c]} * key[filters], size, max_size);
  element_count("what 16 adjacent outputs read",
                {key[group_c], key[size], key[size + down],
                 reach(key, across) + 16 * int64_t{is_transposed(key) ? 1 : key[stride + across]}},
                max_window_elements);
}

// A ts_tensor has four axes, so the slices share one.
Tensors tensors(const Key& key) {
  const auto images = [&](Field sizes, Field channels) {
    return dense_tensor(
        {int64_t{key[batch]} * key[sizes], key[sizes + down], key[sizes + across], key[channels]});
  };
  Tensors all{images(pixels, c), {}, images(outputs, filters)};
  all[Operand::weights] = is_transposed(key)
                              ? dense_tensor({key[c], key[group_filters], key[size + down], key[size + across]})
                              : dense_tensor({key[filters], int64_t{key[group_c]} * key[size], key[size + down],
                                              key[size + across]});
  all[Operand::bias] = dense_tensor({key[filters]});
  return all;
}

double flops(const Key& key) {
  return 2.0 * key[batch] * key[group_c] * key[filters] *
         static_cast<double>(product(key, size) * product(key, is_transposed(key) ? pixels : outputs));
}

Key weights_key(const Key& key) {
  Key rest = key;
  rest[batch] = 0;
  std::fill(&rest[pixels], &rest[size], 0);
  return rest;
}

// Its filters slide along the axes from `first` on.
const Operation& sliding_operation(std::string_view name, int first, std::initializer_list<Setting> padding) {
  std::vector<Setting> settings{{"c", c}};
  for (int axis = first; axis <= across; ++axis)
    settings.push_back(open_setting(std::array{"d", "h", "w"}[axis], pixels + axis));
  settings.insert(settings.end(),
                  {{"filters", filters},
                   {.name = "size", .field = size + first, .count = 3 - first},
                   {.name = "stride", .field = stride + first, .fallback = always<1>, .count = 3 - first}});
  settings.insert(settings.end(), padding);
  settings.insert(settings.end(),
                  {{.name = "dilation", .field = dilation + first, .fallback = always<1>, .count = 3 - first},
                   {"groups", groups, always<1>},
                   {.name = "batch", .field = batch, .fallback = always<1>, .may_vary = true},
                   act_setting(),
                   residual_setting(),
                   {.name = "group_filters", .field = group_filters, .fallback = always<0>, .derived = true}});
  return *new Operation{.name = name,
                        .settings = settings,
                        .constants = {{"type", "f32"}, {"layout", "nhwc"}, {"device", "cpu"}},
                        .finish = finish,
                        .flops = flops,
                        .tensors = tensors,
                        .weights_key = weights_key};
}

Setting zeros(std::string_view name, int field, int count) {
  return {.name = name, .field = field, .fallback = always<0>, .count = count, .minimum = 0};
}

}  // namespace
}  // namespace tilesmith::volumes

const tilesmith::Operation& tilesmith::conv3d::operation() {
  using namespace volumes;
  static const Operation& conv3d = sliding_operation("conv3d", through, {zeros("pad", before, 6)});
  return conv3d;
}

const tilesmith::Operation& tilesmith::conv_transpose::operation() {
  using namespace volumes;
  static const Operation& transpose = sliding_operation(
      "conv_transpose", down, {zeros("pad", given_pad, 4), zeros("out_pad", out_pad + down, 2)});
  return transpose;
}
