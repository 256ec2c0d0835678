// Packed gemm: the blocked product of two strided matrices. Transposes affect only the packing.
#include <numeric>

#include "generators/common/blocked_product.h"
#include "generators/common/tile_shape.h"
#include "runtime/problem/gemm.h"

namespace tilesmith::gemm {
namespace {

ProductSize size_of(const Key& key) { return {1.0 * key[m], 1.0 * key[n], 1.0 * key[k]}; }

bool packs(const Schedule& schedule, char operand) {
  const std::string& pack = knob_text(schedule, "pack");
  return pack == "both" || pack == std::string(1, operand);
}

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  std::vector<Knob> knobs = blocked_product_knobs(machine, size_of(key));
  knobs.push_back({"pack", {"b", "both"}});
  if (!transposes_b(key)) knobs.back().values.insert(knobs.back().values.end(), {"none", "a"});
  return knobs;
}

std::optional<double> estimate(const Key& key, const Machine& machine, const Schedule& schedule) {
  const ProductSize size = size_of(key);
  const TileShape tile = tile_shape(schedule);
  const double copy = 1.5 / machine.lanes();
  double cycles = blocked_product_cycles(
      machine, schedule, size,
      {packs(schedule, 'a') ? copy : 0, packs(schedule, 'b') ? (transposes_b(key) ? 3 : 1) * copy : 0});
  // Read in place, an operand takes a new cache line for each term, and long rows put those in few sets.
  const double tiles = blocks_of(size.rows, tile.rows) * blocks_of(size.columns, tile.columns());
  if (transposes_a(key) && !packs(schedule, 'a')) {
    cycles += 10 * stall_cycles(machine, tiles * size.depth * 16, size.depth * key[lda]);
  }
  if (!packs(schedule, 'b')) {
    const int scattering = std::gcd(key[ldb], 1024) >= 512 ? 8 : 1;
    const double kc = std::min<double>(size.depth, knob_number(schedule, "kc"));
    const double reused =
        knob_text(schedule, "order") == "strips_inside" ? tile.columns() : 4 * knob_number(schedule, "nc");
    cycles += tiles * size.depth * (size.depth * key[ldb] * 4 > machine.l2_bytes ? 0.4 : 0.1) +
              stall_cycles(machine, tiles * size.depth * tile.columns(), kc * reused * scattering);
  }
  return cycles * key[batch];
}

// `extent` is the matrix's size across the depth.
Factor matrix(KernelBuilder& kernel, Operand operand, const Expr& extent, const Expr& pitch,
              bool is_along_depth) {
  const Expr stored_rows = is_along_depth ? extent : kernel[k];
  const auto stored =
      kernel.input(operand, {{is_along_depth ? kernel[k] : extent}, {stored_rows * kernel[batch], pitch}});
  return {.read =
              [=](const Site& site) {
                const Expr first_row = site.item * stored_rows;
                return load_or_zero(site.valid, is_along_depth ? stored({site.depth, first_row + site.index})
                                                               : stored({site.index, first_row + site.depth}));
              },
          .grain = is_along_depth ? Grain::along_depth : Grain::across_depth,
          .lanes = kernel.lanes()};
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  Key form{};
  form[trans] = kernel.fixed(trans);
  BlockedProduct product{.rows = kernel[m],
                         .columns = kernel[n],
                         .depth = kernel[k],
                         .batch = kernel[batch],
                         .left = matrix(kernel, Operand::x, kernel[m], kernel[lda], !transposes_a(form)),
                         .right = matrix(kernel, Operand::y, kernel[n], kernel[ldb], transposes_b(form)),
                         .out = kernel.output({{kernel[n]}, {kernel[m] * kernel[batch], kernel[ldc]}}),
                         .at = [&](const Expr& y, const Expr& x,
                                   const Expr& item) { return std::vector{x, item * kernel[m] + y}; },
                         .alpha = kernel.alpha(),
                         .beta = kernel.beta(),
                         .reads_out = kernel[beta_kind] != int{beta_zero}};
  product.left.is_packed = packs(schedule, 'a');
  product.right.is_packed = packs(schedule, 'b');
  generate_blocked_product(kernel, schedule, product);
}

}  // namespace

extern const Algorithm packed{.name = "packed", .knobs = knobs, .estimate = estimate, .generate = generate};

}  // namespace tilesmith::gemm
