// Winograd's identity of 1968 trades a multiplication for two additions, which some cores run in pipes of their
// own:
//
//   a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1
//
// The last two terms are summed once for each row and each column: these are their excess. Adding an a to a b
// would drown the smaller, so each row and column is first divided by its magnitude, a power of two.
#pragma once

#include "generators/matmul/register_tile.h"

namespace tilesmith {

// A row's magnitude, from the size of its values. Zero for a row of zeros.
Expr magnitude_of(const Expr& size);
// Exact, and finite.
Expr inverse_of(const Expr& magnitude);

// In each iteration of `nest`: the excess of a row, of which `terms` is a vector. It is zero past the row's
// end.
Expr excess_along(const Nest& nest, int lanes, const Loops& steps, const Expr& terms);

// One of the register tile's operands, already divided.
struct PairedOperand {
  std::function<Expr(const Expr& k)> term;
  Expr magnitude;
  Expr excess;
};

// Gives the tile its term and its correction. Its first `paired` rows take paired sums.
void pair_up(KernelBuilder& kernel, const Schedule& schedule, MicroKernel& sum, const PairedOperand& left,
             const PairedOperand& right);

// Adds `paired` and `broadcast` to a register tile's knobs, and makes `unroll` even.
void add_paired_knobs(const Machine& machine, bool allows_none, std::vector<Knob>& knobs);
// Whether the schedule's tile, `paired` and `broadcast` go together on this machine.
bool can_pair(const Machine& machine, const Schedule& schedule);

}  // namespace tilesmith
