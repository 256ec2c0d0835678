// The CPU's schedule for a Product.
//
//   task         a block of nc columns, and some rows
//   depth block  kc terms of the sum: pack the right operand's block, which stays in the second-level cache
//   row block    mc rows: pack the left operand's block
//   strip, panel one register tile, in either order
#pragma once

#include "generators/loops/kernel_builder.h"
#include "generators/matmul/product.h"

namespace tilesmith {

// What it costs to bring one element of each operand into its packed block; zero if it is read in place.
struct PackingCycles {
  double left, right;
};
inline double copy_cycles(const Machine& machine) { return 1.5 / machine.lanes(); }

std::vector<Knob> blocked_product_knobs(const Machine& machine, const ProductSize& size,
                                        bool may_halve = false);
double blocked_product_cycles(const Machine& machine, const Schedule& schedule, const ProductSize& size,
                              const PackingCycles& packing);
void generate_blocked_product(KernelBuilder& kernel, const Schedule& schedule, const Product& whole);

}  // namespace tilesmith
