#pragma once

#include "runtime/problem/problem.h"

// Row-major C = alpha op(A) op(B) + beta C, for each of `batch` triples of matrices.
namespace tilesmith::gemm {

inline constexpr int32_t id = 0;

enum Field : uint8_t {
  m = 1,
  n,
  k,
  trans,
  lda,
  ldb,
  ldc,
  batch,
  stride_a,
  stride_b,
  stride_c,
  beta_kind,
  bias_axis
};
enum BiasAxis : uint8_t { no_bias, along_m, along_n };
enum BetaKind : uint8_t { beta_zero, beta_one, beta_other };

constexpr int32_t trans_field(bool a, bool b) { return (a ? 3 : 0) + (b ? 1 : 0); }
constexpr bool transposes_a(const Key& key) { return key[trans] / 3 != 0; }
constexpr bool transposes_b(const Key& key) { return key[trans] % 3 != 0; }

// The rows of each matrix as it is stored.
constexpr int32_t rows_of_a(const Key& key) { return transposes_a(key) ? key[k] : key[m]; }
constexpr int32_t rows_of_b(const Key& key) { return transposes_b(key) ? key[n] : key[k]; }

const Operation& operation();

}  // namespace tilesmith::gemm
