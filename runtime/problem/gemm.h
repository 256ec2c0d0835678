#pragma once

#include "runtime/problem/problem.h"

// Row-major C = alpha op(A) op(B) + beta C, for each of `batch` triples of matrices.
namespace tilesmith::gemm {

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
  constant,
  trans_a,  // The two letters of `trans`, as kernels take them.
  trans_b
};
inline constexpr int bias_axis = bias_field;
enum Transpose : uint8_t { plain, transposed, conjugated };
enum Constant : uint8_t { no_constant, constant_a, constant_b };
enum BiasAxis : uint8_t { no_bias, along_m, along_n };
enum BetaKind : uint8_t { beta_zero, beta_one, beta_other };

template <typename Scalar>
constexpr BetaKind beta_kind_of(const Scalar& beta) {
  return beta == Scalar{0} ? beta_zero : beta == Scalar{1} ? beta_one : beta_other;
}

constexpr int32_t trans_field(int a, int b) { return 3 * a + b; }
// As the caller gave them.
constexpr int32_t letter_a(const Key& key) { return key[trans] / 3; }
constexpr int32_t letter_b(const Key& key) { return key[trans] % 3; }
constexpr bool transposes_a(const Key& key) { return letter_a(key) != plain; }
constexpr bool transposes_b(const Key& key) { return letter_b(key) != plain; }

// What each matrix is passed as: a constant one as the weights, and the others in order.
constexpr Operand operand_of_a(const Key& key) {
  return key[constant] == constant_a ? Operand::weights : Operand::x;
}
constexpr Operand operand_of_b(const Key& key) {
  return std::array{Operand::y, Operand::x, Operand::weights}[key[constant]];
}

// The rows of each matrix as it is stored.
constexpr int32_t rows_of_a(const Key& key) { return transposes_a(key) ? key[k] : key[m]; }
constexpr int32_t rows_of_b(const Key& key) { return transposes_b(key) ? key[n] : key[k]; }

constexpr int32_t columns_of_a(const Key& key) { return transposes_a(key) ? key[m] : key[k]; }
constexpr int32_t columns_of_b(const Key& key) { return transposes_b(key) ? key[k] : key[n]; }
constexpr int32_t columns_of_c(const Key& key) { return key[n]; }

}  // namespace tilesmith::gemm
