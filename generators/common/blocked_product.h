// A cache-blocked matrix product over operands that are given as formulas, so that packing can compute them.
//
//   task         a block of nc columns, and some rows
//   depth block  kc terms of the sum: pack the right operand's block, which stays in the second-level cache
//   row block    mc rows: pack the left operand's block
//   strip, panel one register tile, in either order
#pragma once

#include <functional>

#include "generators/common/kernel_builder.h"

namespace tilesmith {

// The way through an operand along which its elements are adjacent in memory.
enum class Grain : uint8_t { across_depth, along_depth, scattered };

// An element's coordinates. One of `index` (its row or column) and `depth` may vary with the lane.
struct Site {
  Expr index;
  Expr depth;
  Expr item;
  Expr valid;  // False in lanes past the operand's edge, which must not fault.
};

struct Factor {
  std::function<Expr(const Site&)> read;
  bool is_packed = false;  // If not, the register tile reads it in place.
  bool is_stored = true;   // Each read is one load, whose address can be prefetched.
  Grain grain = Grain::across_depth;
  int lanes = 0;  // For a left operand with its grain along the depth: how much of it one read takes.
};

struct BlockedProduct {
  Expr rows, columns, depth, batch;
  Factor left, right;
  Array out;
  std::function<std::vector<Expr>(const Expr& row, const Expr& column, const Expr& item)> at;
  std::function<Expr(const Expr& row, const Expr& column)> bias = [](auto, auto) { return 0.0F; };
  Expr alpha = 1.0F;
  Expr beta = 0.0F;
  Expr reads_out = Halide::Internal::const_false();
};

struct ProductSize {
  double rows, columns, depth;
};

// What it costs to bring one element of each operand into its packed block; zero if it is read in place.
struct PackingCycles {
  double left, right;
};

std::vector<Knob> blocked_product_knobs(const Machine& machine, const ProductSize& size);
double blocked_product_cycles(const Machine& machine, const Schedule& schedule, const ProductSize& size,
                              const PackingCycles& packing);
void generate_blocked_product(KernelBuilder& kernel, const Schedule& schedule, const BlockedProduct& product);

}  // namespace tilesmith
