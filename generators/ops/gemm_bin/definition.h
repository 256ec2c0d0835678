#pragma once

#include "generators/matmul/product.h"
#include "runtime/problem/gemm.h"

namespace tilesmith::gemm_bin {

using enum gemm::Field;

inline ProductSize size_of(const Key& key) { return {1.0 * key[m], 1.0 * key[n], 1.0 * key[k]}; }

// A, as words of `bits` bits each. A set bit means +1, and a row's first term is its first word's lowest bit.
// The pattern must fix `const`.
class Signs {
 public:
  // A constant is packed once.
  Signs(KernelBuilder& kernel, int bits);

  [[nodiscard]] const std::optional<Array>& packed() const { return packed_; }  // (word, row)
  // Otherwise: a term's bit, and one word, in each iteration of `nest`.
  [[nodiscard]] Expr bit(const Expr& row, const Expr& term, const Expr& valid) const;
  [[nodiscard]] Expr word(const Nest& nest, const Expr& row, const Expr& index) const;

 private:
  int bits_;
  Expr depth_;
  Array bytes_;
  std::optional<Array> packed_;
};

// What packing does to a constant's size.
inline double packed_growth(const Key& key, int bits) {
  return key[constant] == gemm::no_constant ? 1 : 4 * std::ceil(1.0 * key[k] / bits) / key[k];
}

// All but the left factor.
Product define_product(KernelBuilder& kernel);

}  // namespace tilesmith::gemm_bin
