#include "runtime/problem/attention.h"

namespace tilesmith::attention {

Strided layout_of(const Key& key, Matrix matrix) {
  const bool is_one_row = matrix == of_mask && key[mask_kind] != mask_of_pairs;
  return {key[batch], is_one_row ? 1 : key[rows_field[matrix]], key[columns_field[matrix]],
          key[int{ldq} + matrix], key[int{stride_q} + matrix]};
}

namespace {

constexpr int32_t longest_sum = 1 << 22;  // A task holds a few dozen rows of scores, and of Q.
constexpr std::array pitch_names{"ldq", "ldk", "ldv", "ldmask", "ldout"};
constexpr std::array stride_names{"stride_q", "stride_k", "stride_v", "stride_mask", "stride_out"};

bool has(const Key& key, Matrix matrix) { return matrix != of_mask || key[mask_kind] != no_mask; }

template <Matrix matrix>
int32_t dense_pitch(const Key& key) {
  return static_cast<int32_t>(layout_of(key, matrix).length);
}

template <Matrix matrix>
int32_t dense_batch_stride(const Key& key) {
  const Strided all = layout_of(key, matrix);
  return has(key, matrix) ? dense_stride(key[batch], all.lines, all.pitch) : 0;
}

template <Matrix... matrices>
std::vector<Setting> settings() {
  return {open_setting("queries", queries),
          open_setting("keys", keys),
          {"depth", depth},
          {"value_depth", value_depth, [](const Key& key) { return key[depth]; }},
          {"batch", batch, always<1>},
          {.name = "mask", .field = mask_kind, .fallback = always<no_mask>, .words = {"none", "keys", "pairs"}},
          {.name = "undefined", .field = undefined, .fallback = always<gives_nan>, .words = {"nan", "zero"}},
          {pitch_names[matrices], int{ldq} + matrices, dense_pitch<matrices>}...,
          {.name = stride_names[matrices],
           .field = int{stride_q} + matrices,
           .fallback = dense_batch_stride<matrices>,
           .minimum = 0}...};
}

Tensors tensors(const Key& key) {
  Tensors all;
  for (const Matrix matrix : all_matrices) {
    if (has(key, matrix)) all[operands[matrix]] = layout_of(key, matrix).as_rows();
  }
  return all;
}

void finish(Problem& problem) {
  Key& key = problem.key;
  if (problem.alpha == 0.0) reject("attention's alpha must not be 0");
  if (std::max({key[keys], key[depth], key[value_depth]}) > longest_sum)
    unsupported("keys, depth and value_depth may each be {} at most", longest_sum);
  if (key[mask_kind] != mask_of_pairs) key[ldmask] = key[keys];
  for (const Matrix matrix : all_matrices) {
    if (key[batch] == 1 || !has(key, matrix)) key[int{stride_q} + matrix] = 0;
  }
  check_strided_limits(key);
  for (const Matrix matrix : all_matrices) {
    const Strided all = layout_of(key, matrix);
    check_pitch(pitch_names[matrix], key[int{ldq} + matrix], static_cast<int32_t>(all.length));
    if (all.stride != 0 || matrix == of_output) all.check_apart(stride_names[matrix]);
    all.check_span("an operand");
  }
}

double flops(const Key& key) {
  return 2.0 * key[batch] * key[queries] * key[keys] * (key[depth] + key[value_depth]);
}

}  // namespace

const Operation& operation() {
  static const Operation& attention =
      *new Operation{.name = "attention",
                     .settings = settings<of_queries, of_keys, of_values, of_mask, of_output>(),
                     .constants = {{"type", "f32"}, {"device", "cpu"}},
                     .has_alpha = true,
                     .finish = finish,
                     .flops = flops,
                     .tensors = tensors};
  return attention;
}

}  // namespace tilesmith::attention
