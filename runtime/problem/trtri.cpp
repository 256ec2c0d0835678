#include "runtime/problem/trtri.h"

#include "runtime/problem/strided.h"

namespace tilesmith::trtri {
namespace {

constexpr int32_t max_n = 1 << 20;
constexpr int32_t max_n_on_gpu = 1 << 15;  // A launch counts a matrix's elements in 32 bits.

int32_t side(const Key& key) { return key[n]; }

template <Field pitch>
int32_t dense(const Key& key) {
  return dense_stride(key[batch], key[n], key[pitch]);
}

Strided inputs(const Key& key) { return {key[batch], key[n], key[n], key[lda], key[stride_a]}; }
Strided inverses(const Key& key) { return {key[batch], key[n], key[n], key[ldinv], key[stride_inv]}; }

Tensors tensors(const Key& key) { return {inputs(key).as_columns(), {}, inverses(key).as_columns()}; }

void finish(Problem& problem) {
  Key& key = problem.key;
  check_pitch("lda", key[lda], key[n]);
  check_pitch("ldinv", key[ldinv], key[n]);
  if (key[batch] == 1) key[stride_a] = key[stride_inv] = 0;
  if (const int32_t most = is_on_gpu(key) ? max_n_on_gpu : max_n; key[n] > most)
    unsupported("n is {}, past this device's limit of {}", key[n], most);
  check_strided_limits(key);
  if (key[stride_a] != 0) inputs(key).check_apart("stride_a");
  inverses(key).check_apart("stride_inv");
  inputs(key).check_span("A");
  inverses(key).check_span("the inverse");
}

// LAPACK's count.
double flops(const Key& key) {
  const double size = key[n];
  return (is_complex(key) ? 4.0 : 1.0) * key[batch] * size * (size * size + 2) / 3;
}

// The input and the output must be laid out alike.
const char* in_place_need(const Key& key) {
  if (key[lda] != key[ldinv]) return "ldinv must equal lda";
  return key[stride_a] != key[stride_inv] ? "stride_inv must equal stride_a" : nullptr;
}

}  // namespace

const Operation& operation() {
  static const Operation& trtri = *new Operation{
      .name = "trtri",
      .settings = {{"n", n},
                   {.name = "uplo", .field = uplo, .fallback = always<lower>, .words = {"lower", "upper"}},
                   {.name = "diag", .field = diag, .fallback = always<nonunit>, .words = {"nonunit", "unit"}},
                   type_setting(),
                   {"lda", lda, side},
                   {"ldinv", ldinv, side},
                   {"batch", batch, always<1>},
                   {.name = "stride_a", .field = stride_a, .fallback = dense<lda>, .minimum = 0},
                   {.name = "stride_inv", .field = stride_inv, .fallback = dense<ldinv>, .minimum = 0},
                   device_setting()},
      .types = {f32, f64, c32, c64},
      .features = {{"n", value_of<n>},
                   {"batch", value_of<batch>},
                   {"n_padded_to_8", padding_of<n, 8>},
                   {"n_padded_to_16", padding_of<n, 16>}},
      .finish = finish,
      .flops = flops,
      .tensors = tensors,
      .in_place_need = in_place_need};
  return trtri;
}

}  // namespace tilesmith::trtri
