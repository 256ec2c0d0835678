#pragma once

#include "generators/gemm/matrix.h"

namespace tilesmith::gemm {

// In reals.
inline ProductSize size_of(const Key& key) {
  const double parts = reals_per_element(key);
  return {1.0 * key[m], parts * key[n], parts * key[k], 1.0 * key[batch]};
}

inline bool may_have_ending(const KernelBuilder& kernel) {
  return known(kernel[bias_axis] + kernel[act_field] + kernel[residual_field]) != 0;
}

// The pattern must fix the type.
Result define_result(KernelBuilder& kernel, bool is_column_as_row = false);
Product define_product(KernelBuilder& kernel, Reading a = {}, Reading b = {});
// The transposed product, where C is one dense column and has no ending. Unlike `swapped`, it serves complex
// types.
Product define_column_as_row(KernelBuilder& kernel);

}  // namespace tilesmith::gemm
