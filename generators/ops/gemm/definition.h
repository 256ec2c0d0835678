#pragma once

#include "generators/ops/gemm/matrix.h"

namespace tilesmith::gemm {

// In reals.
inline ProductSize size_of(const Key& key) {
  const double components = reals_per_element(key);
  return {1.0 * key[m], components * key[n], components * key[k], 1.0 * key[batch]};
}

inline bool may_have_epilogue(const KernelBuilder& kernel) {
  return known(kernel[bias_axis] + kernel[act_field] + kernel[residual_field]) != 0;
}

// A swapped product is C' = B' A', which a complex one can be only where C is a
// dense column.
Result define_result(KernelBuilder& kernel, bool is_swapped = false);
Product define_product(KernelBuilder& kernel, Reading a = {}, Reading b = {}, bool is_swapped = false);

}  // namespace tilesmith::gemm
