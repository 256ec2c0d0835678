#include "runtime/problem/gemm.h"

#include <algorithm>

#include "runtime/problem/strided.h"

namespace tilesmith::gemm {
namespace {

int32_t dense_a(const Key& key) { return dense_stride(key[batch], rows_of_a(key), key[lda]); }
int32_t dense_b(const Key& key) { return dense_stride(key[batch], rows_of_b(key), key[ldb]); }
int32_t dense_c(const Key& key) { return dense_stride(key[batch], key[m], key[ldc]); }

Strided all_a(const Key& key) {
  return {key[batch], rows_of_a(key), columns_of_a(key), key[lda], key[stride_a]};
}
Strided all_b(const Key& key) {
  return {key[batch], rows_of_b(key), columns_of_b(key), key[ldb], key[stride_b]};
}
Strided all_c(const Key& key) { return {key[batch], key[m], key[n], key[ldc], key[stride_c]}; }

Tensors tensors(const Key& key) {
  Tensors all;
  all[operand_of_a(key)] = all_a(key).as_rows();
  all[operand_of_b(key)] = all_b(key).as_rows();
  all[Operand::out] = all_c(key).as_rows();
  if (key[bias_axis] != no_bias) all[Operand::bias] = {{}, 1, {key[key[bias_axis] == along_m ? m : n]}, {1}};
  return all;
}

// Kernels pack a complex B at twice the size.
void check_limits(const Key& key) {
  check_strided_limits(key);
  if (key[constant] == no_constant) return;
  const bool is_a = key[constant] == constant_a;
  const int32_t items = key[is_a ? stride_a : stride_b] == 0 ? 1 : key[batch];
  element_count("the constant matrix", {key[is_a ? m : n], key[k], items}, max_size / reals_per_element(key));
}

void check_epilogue(const Key& key) {
  if (is_complex(key) && key[act_field] != 0) reject("complex numbers have no activation");
  if (is_on_gpu(key) && !gpu_takes_epilogue(key))
    unsupported("with device=cuda, only type=f32, bf16 and f16 take bias, act or residual");
}

void finish(Problem& problem) {
  Key& key = problem.key;
  // Real numbers are their own conjugates.
  if (!is_complex(key)) key[trans] = trans_field(std::min(letter_a(key), 1), std::min(letter_b(key), 1));
  key[trans_a] = letter_a(key);
  key[trans_b] = letter_b(key);
  // A dense column, transposed, is a row, which kernels read faster.
  if (key[k] == 1 && key[ldb] == 1 && key[trans_b] == transposed && !is_on_gpu(key)) key[trans_b] = plain;
  key[beta_kind] = beta_kind_of(problem.beta);
  check_pitch("lda", key[lda], columns_of_a(key));
  check_pitch("ldb", key[ldb], columns_of_b(key));
  check_pitch("ldc", key[ldc], columns_of_c(key));
  if (key[batch] == 1) key[stride_a] = key[stride_b] = key[stride_c] = 0;
  check_limits(key);
  all_c(key).check_apart("stride_c");
  all_a(key).check_span("A");
  all_b(key).check_span("B");
  all_c(key).check_span("C");
  check_epilogue(key);
}

double flops(const Key& key) { return (is_complex(key) ? 8.0 : 2.0) * key[batch] * key[m] * key[n] * key[k]; }

Key weights_key(const Key& key) {
  Key rest = key;
  const bool is_a = key[constant] == constant_a;
  rest[is_a ? n : m] = rest[is_a ? ldb : lda] = rest[is_a ? stride_b : stride_a] = rest[ldc] = rest[stride_c] =
      0;
  return rest;
}

Key without_inputs(const Key& key) {
  Key small = key;
  small[k] = small[lda] = 1;
  small[ldb] = key[n];
  small[trans] = small[trans_a] = small[trans_b] = small[constant] = small[stride_a] = small[stride_b] = 0;
  return small;
}

void visit_output(const Key& key, const std::function<void(const Rows&)>& visit) {
  const int64_t all_rows = int64_t{key[batch]} * key[m];
  if (key[stride_c] == int64_t{key[m]} * key[ldc] && all_rows <= max_size) {
    visit({0, static_cast<int32_t>(all_rows), key[n], key[ldc]});
    return;
  }
  for (int64_t item = 0; item < key[batch]; ++item) visit({item * key[stride_c], key[m], key[n], key[ldc]});
}

}  // namespace

const Operation& operation() {
  static const Operation& gemm = *new Operation{
      .name = "gemm",
      .settings =
          {open_setting("m", m),
           open_setting("n", n),
           {"k", k},
           {.name = "trans",
            .field = trans,
            .fallback = always<0>,
            .words = {"nn", "nt", "nc", "tn", "tt", "tc", "cn", "ct", "cc"}},
           type_setting(),
           out_type_setting(),
           {.name = "const", .field = constant, .fallback = always<no_constant>, .words = {"none", "a", "b"}},
           {"lda", lda, columns_of_a},
           {"ldb", ldb, columns_of_b},
           {"ldc", ldc, columns_of_c},
           {"batch", batch, always<1>},
           {.name = "stride_a", .field = stride_a, .fallback = dense_a, .minimum = 0},
           {.name = "stride_b", .field = stride_b, .fallback = dense_b, .minimum = 0},
           {.name = "stride_c", .field = stride_c, .fallback = dense_c, .minimum = 0},
           {.name = "bias", .field = bias_axis, .fallback = always<no_bias>, .words = {"none", "m", "n"}},
           act_setting(),
           residual_setting(),
           device_setting(),
           {.name = "trans_a",
            .field = trans_a,
            .fallback = letter_a,
            .words = {"n", "t", "c"},
            .derived = true},
           {.name = "trans_b",
            .field = trans_b,
            .fallback = letter_b,
            .words = {"n", "t", "c"},
            .derived = true},
           {.name = "beta_kind",
            .field = beta_kind,
            .fallback = [](const Key& key) { return key[beta_kind]; },
            .words = {"zero", "one", "other"},
            .derived = true}},
      .types = {f32, f64, c32, c64, bf16, f16},
      .has_alpha = true,
      .has_beta = true,
      .features = {{"m", value_of<m>},
                   {"n", value_of<n>},
                   {"k", value_of<k>},
                   {"batch", value_of<batch>},
                   {"m_padded_to_6", padding_of<m, 6>},
                   {"m_padded_to_8", padding_of<m, 8>},
                   {"k_padded_to_8", padding_of<k, 8>},
                   {"n_padded_to_64", padding_of<n, 64>},
                   {"lda_alignment", alignment_of<lda>},
                   {"ldb_alignment", alignment_of<ldb>},
                   {"n_padded_to_4", padding_of<n, 4>},
                   {"n_padded_to_8", padding_of<n, 8>},
                   {"n_padded_to_16", padding_of<n, 16>},
                   {"trans_a=n", has_value<trans_a, plain>},
                   {"trans_b=n", has_value<trans_b, plain>},
                   {"const=a", has_value<constant, constant_a>},
                   {"const=b", has_value<constant, constant_b>},
                   {"beta=0", has_value<beta_kind, beta_zero>}},
      .finish = finish,
      .flops = flops,
      .tensors = tensors,
      .weights_key = weights_key,
      .without_inputs = without_inputs,
      .visit_output = visit_output};
  return gemm;
}

}  // namespace tilesmith::gemm
