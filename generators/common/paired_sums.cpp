#include "generators/common/paired_sums.h"

namespace tilesmith {

using namespace Halide;

namespace {

// The bits of 2^exponent.
Expr power_bits(Type real, int exponent) {
  const bool is_single = real == Float(32);
  return Internal::make_const(Int(real.bits()), int64_t{exponent + (is_single ? 127 : 1023)} << (is_single ? 23 : 52));
}

Expr held_bits(const Expr& value) {
  const Type real = value.type();
  const int reach = real == Float(32) ? 126 : 1022;
  return clamp(reinterpret(Int(real.bits()), value) & power_bits(real, reach + 2), power_bits(real, -reach), power_bits(real, reach));
}

}  // namespace

Expr magnitude_of(const Expr& largest) { return only_if(largest != 0, reinterpret(largest.type(), held_bits(largest))); }

Expr inverse_of(const Expr& magnitude) {
  const Expr one = power_bits(magnitude.type(), 0);
  return reinterpret(magnitude.type(), one + one - held_bits(magnitude));
}

void pair_up(TileSum& sum, int rows, int unroll, const PairedOperand& left, const PairedOperand& right) {
  const Expr k = DepthBlocks::index(unroll);
  const Expr other = k + 1 - DepthBlocks::substep % 2 * 2;
  // The identity is symmetric in its two terms, so half of the rows take their turn at each.
  const Expr pair = only_if((row + DepthBlocks::substep) % 2 == 0, (left.term(k) + right.term(other)) * (left.term(other) + right.term(k)));
  sum.term = select(row < rows, pair, left.term(k) * right.term(k));
  sum.corrected = [=](const Expr& total) {
    return (total - only_if(row < rows, left.excess + right.excess)) * (left.magnitude * right.magnitude);
  };
}

Knob paired_knob(bool allows_none) {
  Knob knob = numeric_knob("paired", {4, 1, 2, 3, 5, 6, 7, 8});
  if (allows_none) knob.values.emplace_back("0");
  return knob;
}

// Beside the sums, registers hold two rows of the right operand, two elements of the left, and two factors.
bool can_pair(const Machine& machine, const Schedule& schedule) {
  const TileShape tile = tile_shape(schedule);
  const int rows = paired_rows(schedule);
  return rows == 0 || (knob_number(schedule, "unroll") % 2 == 0 && (tile.rows + 2) * tile.vectors + 4 <= machine.registers() &&
                       3 * rows <= 2 * tile.rows + 1 && 3 * rows >= tile.rows);
}

}  // namespace tilesmith
