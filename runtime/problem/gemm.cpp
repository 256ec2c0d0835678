#include "runtime/problem/gemm.h"

#include "runtime/error.h"

namespace tilesmith::gemm {
namespace {

constexpr int64_t max_elements = int64_t{1} << 40;

int32_t columns_of_a(const Key& key) { return transposes_a(key) ? key[m] : key[k]; }
int32_t columns_of_b(const Key& key) { return transposes_b(key) ? key[k] : key[n]; }
int32_t columns_of_c(const Key& key) { return key[n]; }

Operands operands(const Key& key) {
  const auto span = [&](std::string_view matrix, int64_t rows, int64_t columns, int64_t pitch) {
    const int64_t all_rows = element_count("a column of the whole batch", {key[batch], rows}, max_size);
    return element_count(matrix, {all_rows, pitch}, max_elements) - (pitch - columns);
  };
  return {.x = span("A", rows_of_a(key), columns_of_a(key), key[lda]),
          .y = span("B", rows_of_b(key), columns_of_b(key), key[ldb]),
          .out = span("C", key[m], key[n], key[ldc])};
}

void check_pitch(std::string_view name, int32_t pitch, int32_t length) {
  if (pitch < length) reject("{}={} is less than the {} elements that it must span", name, pitch, length);
}

void finish(Problem& problem) {
  Key& key = problem.key;
  key[trans] = trans_field(transposes_a(key), transposes_b(key));  // Real numbers are their own conjugates.
  key[beta_kind] = problem.beta == 0 ? beta_zero : problem.beta == 1 ? beta_one : beta_other;
  check_pitch("lda", key[lda], columns_of_a(key));
  check_pitch("ldb", key[ldb], columns_of_b(key));
  check_pitch("ldc", key[ldc], columns_of_c(key));
  operands(key);
}

double flops(const Key& key) { return 2.0 * key[batch] * key[m] * key[n] * key[k]; }

void scale_output(const Key& key, float beta, float* out) {
  if (beta == 1) return;
  for (int64_t row = 0; row < int64_t{key[batch]} * key[m]; ++row) {
    for (float& value : std::span(out + row * key[ldc], key[n])) value = beta == 0 ? 0 : beta * value;
  }
}

}  // namespace

const Operation& operation() {
  static const Operation gemm{.name = "gemm",
                              .settings = {{"m", m},
                                           {"n", n},
                                           {"k", k},
                                           {.name = "trans",
                                            .field = trans,
                                            .fallback = always<0>,
                                            .words = {"nn", "nt", "nc", "tn", "tt", "tc", "cn", "ct", "cc"}},
                                           {"lda", lda, columns_of_a},
                                           {"ldb", ldb, columns_of_b},
                                           {"ldc", ldc, columns_of_c},
                                           {"batch", batch, always<1>}},
                              .constants = {{"type", "f32"},
                                            {"device", "cpu"},
                                            {"const", "none"},
                                            {"bias", "none"},
                                            {"act", "none"},
                                            {"residual", "none"}},
                              .has_scalars = true,
                              .finish = finish,
                              .flops = flops,
                              .operands = operands,
                              .scale_output = scale_output};
  return gemm;
}

}  // namespace tilesmith::gemm
