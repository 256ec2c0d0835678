// A product in steps of `kr` terms, which one instruction multiplies and adds up. Each element of its factors
// holds that many terms, so packing interleaves them, and the rest of a schedule stays as it is.
#pragma once

#include "generators/matmul/product.h"

namespace tilesmith {

// `kr` is 1, or 2 for bf16. Zeros follow the last of the `depth` terms.
Factor interleaved(const Factor& factor, const Expr& depth, int kr);
Product interleaved(Product product, int kr);

// What one step adds to an accumulator.
inline Expr step_product(const Expr& left, const Expr& right, int kr) {
  return kr == 1 ? left * right : dot_of_pairs(left, right);
}

}  // namespace tilesmith
