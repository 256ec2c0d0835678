// Packed gemm: the blocked product of two strided matrices. Transposes affect only the packing.
#include <numeric>

#include "generators/common/blocked_product.h"
#include "generators/common/tile_shape.h"
#include "generators/gemm/definition.h"

namespace tilesmith::gemm {
namespace {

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
  const double tiles = size.batch * blocks_of(size.rows, tile.rows) * blocks_of(size.columns, tile.columns());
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
  return cycles;
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  Product product = define_product(kernel);
  product.left.is_packed = packs(schedule, 'a');
  product.right.is_packed = packs(schedule, 'b');
  generate_blocked_product(kernel, schedule, product);
}

}  // namespace

extern const Algorithm packed{
    .name = "packed", .version = 2, .knobs = knobs, .estimate = estimate, .generate = generate};

}  // namespace tilesmith::gemm
