#pragma once

#include "generators/matmul/product.h"

namespace tilesmith {

// Cuts each sum into `parts` of a multiple of `multiple` terms, which `generate` computes into the workspace as
// the items of a longer batch. A second stage adds them in order and applies the epilogue, so the result is the
// same on any number of threads.
void generate_split_k(KernelBuilder& kernel, const Product& product, int parts, int multiple,
                      const std::function<void(const Product&)>& generate);

// The knob `parts`, from `fewest`. It has no values if the result is too large or the sum too short.
Knob parts_knob(const ProductSize& size, int fewest);
// What splitting does to a product's time.
double split_k_slowdown(const Machine& machine, const ProductSize& size, int parts);

}  // namespace tilesmith
