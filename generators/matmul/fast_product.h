// A blocked product with fewer multiplications: paired sums, Strassen's algorithm, or both. It packs both
// operands. For `accuracy=fast`.
#pragma once

#include "generators/matmul/blocked_product.h"

namespace tilesmith {

// None if the product is too small for any of `levels`.
std::vector<Knob> fast_product_knobs(const Machine& machine, const ProductSize& size, std::vector<int> levels);
std::optional<double> fast_product_cycles(const Machine& machine, const Schedule& schedule,
                                          const ProductSize& size, const PackingCycles& packing);
void generate_fast_product(KernelBuilder& kernel, const Schedule& schedule, const Product& product);

}  // namespace tilesmith
