#pragma once

#include "generators/common/kernel_builder.h"
#include "generators/common/product.h"
#include "runtime/problem/gemm.h"

namespace tilesmith::gemm {

inline ProductSize size_of(const Key& key) {
  return {1.0 * key[m], 1.0 * key[n], 1.0 * key[k], 1.0 * key[batch]};
}

inline bool may_have_ending(const KernelBuilder& kernel) {
  return known(kernel[bias_axis] + kernel[act_field] + kernel[residual_field]) != 0;
}

Result define_result(KernelBuilder& kernel);

// The pattern must fix the transposes.
Product define_product(KernelBuilder& kernel);

}  // namespace tilesmith::gemm
