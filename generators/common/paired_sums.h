// Winograd's identity of 1968 trades a multiplication for two additions, which some cores run in pipes of their
// own:
//
//   a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1
//
// The last two terms are summed once for each row and each column: these are their excess. Adding an a to a b
// would drown the smaller, so each row and column is first divided by its magnitude, a power of two.
#pragma once

#include "generators/common/register_tile.h"

namespace tilesmith {

// A row's magnitude, from the largest absolute value in it. Zero for a row of zeros.
Expr magnitude_of(const Expr& largest);
// Exact, and finite.
Expr inverse_of(const Expr& magnitude);

// One of the register tile's operands, already divided.
struct PairedOperand {
  std::function<Expr(const Expr& k)> term;
  Expr magnitude;
  Expr excess;
};

// Gives the tile its term and its correction. Its first `rows` rows take paired sums. `unroll` is even.
void pair_up(TileSum& sum, int rows, int unroll, const PairedOperand& left, const PairedOperand& right);

// The values of the `paired` knob.
Knob paired_knob(bool allows_none);
// Whether the schedule's tile, `paired` and `unroll` go together on this machine.
bool can_pair(const Machine& machine, const Schedule& schedule);

}  // namespace tilesmith
