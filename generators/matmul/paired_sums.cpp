#include "generators/matmul/paired_sums.h"

#include "generators/matmul/depth_blocks.h"

#include "generators/loops/fold.h"

namespace tilesmith {

using namespace Halide;

namespace {

// The bits of 2^exponent.
Expr power_bits(Type real, int exponent) {
  const bool is_single = real == Float(32);
  return constant_of(Int(real.bits()), int64_t{exponent + (is_single ? 127 : 1023)} << (is_single ? 23 : 52));
}

// Where vectors take two turns, a broadcast takes an adder's, unless it is the operand of an addition.
bool loads_for_each(const Schedule& schedule) { return knob_text(schedule, "broadcast") == "each"; }

Expr held_bits(const Expr& value) {
  const Type real = value.type();
  const int reach = real == Float(32) ? 126 : 1022;
  return clamp(reinterpret(Int(real.bits()), value) & power_bits(real, reach + 2), power_bits(real, -reach),
               power_bits(real, reach));
}

}  // namespace

Expr magnitude_of(const Expr& size) { return only_if(size != 0, reinterpret(size.type(), held_bits(size))); }

Expr inverse_of(const Expr& magnitude) {
  const Expr one = power_bits(magnitude.type(), 0);
  return reinterpret(magnitude.type(), one + one - held_bits(magnitude));
}

Expr excess_along(const Nest& nest, int lanes, const Loops& steps, const Expr& terms) {
  const Expr twice =
      folded(nest, {{lane, lanes, Run::vectorized}}, steps, terms * swapped_pairs(terms), Fold::sum);
  return folded_lanes(nest, lanes, twice, Fold::sum) * 0.5F;
}

void pair_up(KernelBuilder& kernel, const Schedule& schedule, MicroKernel& sum, const PairedOperand& left,
             const PairedOperand& right) {
  const int rows = paired_rows(schedule);
  const Expr k = DepthBlocks::index(knob_number(schedule, "unroll"));
  const Expr other = k + 1 - DepthBlocks::substep % 2 * 2;
  // LLVM folds a load into its only user. It cannot see that these addresses are the same.
  const Expr apart = loads_for_each(schedule) ? vec * kernel.once(opaque_zero()) : 0;
  const auto a = [&](const Expr& term) { return left.term(term + apart); };
  // The identity is symmetric in its two terms, so half of the rows take their turn at each.
  const Expr pair =
      only_if((row + DepthBlocks::substep) % 2 == 0, (a(k) + right.term(other)) * (a(other) + right.term(k)));
  sum.term = select(row < rows, pair, a(k) * right.term(k));
  sum.corrected = [=](const Expr& total) {
    return (total - only_if(row < rows, left.excess + right.excess)) * (left.magnitude * right.magnitude);
  };
}

void add_paired_knobs(const Machine& machine, bool allows_none, std::vector<Knob>& knobs) {
  *std::ranges::find(knobs, "unroll", &Knob::name) = numeric_knob("unroll", {4, 2});
  knobs.push_back(numeric_knob("paired", {6, 1, 2, 3, 4, 5, 7, 8, 10, 12}));
  if (allows_none) knobs.back().values.emplace_back("0");
  // The left operand is packed, so its rows take no address registers.
  if (std::vector<std::string>& tiles = knobs.front().values;
      machine.halves_vectors && std::ranges::count(tiles, "14x1") != 0)
    tiles.insert(tiles.end(), {"16x1", "18x1"});
  knobs.push_back({"broadcast", {"once"}});
  if (can_run(machine.isa, Isa::avx512))
    knobs.back().values.insert(knobs.back().values.begin() + (machine.halves_vectors ? 0 : 1), "each");
}

// Beside the sums, registers hold two rows of the right operand. LLVM spills unless a quarter are left for the
// factors.
bool can_pair(const Machine& machine, const Schedule& schedule) {
  const TileShape tile = tile_shape(schedule);
  const int rows = paired_rows(schedule);
  if (rows == 0) return schedule.find("broadcast") == nullptr || !loads_for_each(schedule);
  return 4 * (tile.mr + 2) * tile.vectors <= 3 * machine.registers() && 3 * rows <= 2 * tile.mr + 1 &&
         2 * rows >= tile.mr;
}

}  // namespace tilesmith
