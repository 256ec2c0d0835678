#pragma once

#include "generators/common/kernel_builder.h"
#include "generators/common/product.h"
#include "runtime/problem/gemm.h"

namespace tilesmith::gemm {

inline ProductSize size_of(const Key& key) {
  return {1.0 * key[m], 1.0 * key[n], 1.0 * key[k], 1.0 * key[batch]};
}

// The pattern must fix the transposes.
Product define_product(KernelBuilder& kernel);

}  // namespace tilesmith::gemm
