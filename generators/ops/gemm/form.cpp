#include "generators/ops/gemm/form.h"

#include <numeric>

#include "generators/cost/tile_shape.h"

namespace tilesmith::gemm {
namespace {

Form::Side side_of(const Key& key, const Schedule& schedule, const Matrix& matrix) {
  const std::string& pack = knob_text(schedule, "pack");
  const bool is_constant = key[constant] == matrix.name;
  return {is_constant, !is_constant && lies_along_depth(key, matrix),
          pack == "both" || pack == (matrix.name == constant_a ? "a" : "b"),
          1.0 * reals_per_element(key) * key[matrix.pitch]};
}

// The widths of the constant's panels. A strip that is packed again is read along the depth.
std::pair<int, int> panel_widths(const Form& form, const Schedule& schedule) {
  const TileShape tile = tile_shape(schedule);
  std::pair widths(form.left.is_packed ? 1 : tile.mr, tile.nr());
  if (form.is_swapped) std::swap(widths.first, widths.second);
  return widths;
}

}  // namespace

Form::Form(const Key& key, const Schedule& schedule)
    : is_swapped(knob_text(schedule, "swap") == "yes"),
      is_complex(tilesmith::is_complex(key)),
      converts(is_16_bit(input_type(key)) && tile_shape(schedule).kr == 1),
      size(size_of(key)),
      left(side_of(key, schedule, is_swapped ? matrix_b : matrix_a)),
      right(side_of(key, schedule, is_swapped ? matrix_a : matrix_b)) {
  if (is_swapped) size = {1.0 * key[n], size.columns / key[n] * key[m], size.depth, size.batch};
}

PackingCycles Form::packing(const Machine& machine) const {
  const double copy = copy_cycles(machine);
  return {left.is_packed ? copy : 0, right.is_packed ? (right.is_along_depth ? 3 : 1) * copy : 0};
}

double Form::extra_cycles(const Machine& machine, const Schedule& schedule) const {
  const TileShape tile = tile_shape(schedule);
  double cycles = is_swapped ? size.batch * size.rows * size.columns * 6 / machine.lanes() : 0;
  // Read in place, an operand takes a new cache line for each term, and long rows put those in few sets.
  const double steps =
      size.batch * blocks_of(size.rows, tile.mr) * blocks_of(size.columns, tile.nr()) * size.depth / tile.kr;
  // Each step converts what it reads in place, or joins two rows of it.
  if (converts && !left.is_packed) cycles += steps * tile.mr;
  if (!right.is_packed && (converts || (tile.kr > 1 && !right.is_constant)))
    cycles += steps * tile.vectors * tile.kr / 3;
  if (!left.is_along_depth && !left.is_packed && !left.is_constant)
    cycles += 10 * std::pow(std::min(1.0, left.pitch / 256), 2) *
              stall_cycles(machine, steps * 64 / machine.real_bytes, size.depth * left.pitch);
  // A complex B that is read in place has each term's part worked out, unless the steps are pairs.
  if (is_complex && !right.is_packed && !right.is_constant && knob_number(schedule, "unroll") % 2 != 0)
    cycles += 3 * steps * tile.vectors;
  // One pass over a packed constant is a single stream, which the hardware follows best alone.
  if (right.is_constant && size.rows <= 2 && is_prefetched(knob_text(schedule, "prefetch"), "right"))
    cycles += stall_cycles(machine, size.depth * size.columns, size.depth * size.columns);
  if (!right.is_packed && !right.is_constant) {
    const auto pitch_bytes = static_cast<int64_t>(right.pitch) * machine.real_bytes;
    const int scattering = std::gcd(pitch_bytes, int64_t{4096}) >= 2048 ? 8 : 1;
    const double kc = std::min<double>(size.depth, knob_number(schedule, "kc"));
    const double reused = knob_text(schedule, "order") == "strips_inside"
                              ? tile.nr()
                              : std::min(size.columns, 4.0 * knob_number(schedule, "nc"));
    cycles += steps * (size.depth * right.pitch * machine.real_bytes > machine.l2_bytes ? 0.4 : 0.1) +
              stall_cycles(machine, steps * tile.nr(), kc * reused * scattering);
  }
  return cycles;
}

Knob swap_knob(const Key& key, const Machine& machine) {
  const double saved = padding_growth(key[n], machine.lanes()) / padding_growth(key[m], machine.lanes());
  const bool may_gain = saved > 1.02 || (transposes_a(key) && transposes_b(key)) || key[constant] == constant_a;
  if (is_complex(key) || !may_gain) return {"swap", {"no"}};
  return {"swap", {"no", "yes"}, true};
}

std::optional<double> blocked_cycles(const Key& key, const Machine& machine, const Schedule& schedule) {
  const Form form(key, schedule);
  if (!form.is_legal()) return std::nullopt;
  return blocked_product_cycles(machine, schedule, form.size, form.packing(machine)) +
         form.extra_cycles(machine, schedule);
}

WeightLayout blocked_weight_layout(const Key& key, const Schedule& schedule) {
  const Form form(key, schedule);
  const auto [of_a, of_b] = panel_widths(form, schedule);
  return constant_layout(key, of_a, of_b, form.is_swapped, tile_shape(schedule).kr);
}

Product blocked_product(KernelBuilder& kernel, const Schedule& schedule) {
  const Form form(kernel.pattern().low, schedule);
  const auto [of_a, of_b] = panel_widths(form, schedule);
  const int kr = tile_shape(schedule).kr;
  Product product =
      define_product(kernel, {.width = of_a, .kr = kr}, {.width = of_b, .kr = kr}, form.is_swapped);
  product.left.is_packed = form.left.is_packed;
  product.right.is_packed = form.right.is_packed;
  return product;
}

}  // namespace tilesmith::gemm
