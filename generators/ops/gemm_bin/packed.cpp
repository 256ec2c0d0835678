// The blocked product, whose packing turns A into floats. It wins on a few rows, which would not repay tables.
#include "generators/matmul/blocked_product.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/gemm_bin/definition.h"

namespace tilesmith::gemm_bin {
namespace {

constexpr int word_bits = 32;

bool packs_b(const Schedule& schedule) { return knob_text(schedule, "pack") == "both"; }

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  std::vector<Knob> knobs = blocked_product_knobs(machine, size_of(key));
  knobs.push_back({"pack", {"both", "a"}});
  return knobs;
}

std::optional<double> estimate(const Key& key, const Machine& machine, const Schedule& schedule) {
  const double copy = copy_cycles(machine);
  return blocked_product_cycles(machine, schedule, size_of(key), {2 * copy, packs_b(schedule) ? copy : 0});
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const Signs signs(kernel, word_bits);
  const auto read = [&](const Site& site) {
    if (!signs.packed()) return select(signs.bit(site.index, site.depth, site.valid) != 0, 1.0F, -1.0F);
    const Expr first = first_lane(site.depth);
    const Expr word = (*signs.packed())({first / word_bits, site.index});
    return select((word >> Halide::cast<uint32_t>(first % word_bits + lane) & 1) != 0, 1.0F, -1.0F);
  };
  Product product = define_product(kernel);
  product.left = {.read = read,
                  .is_packed = true,
                  .is_stored = false,
                  .contiguous = Contiguous::depth,
                  .lanes = kernel.lanes()};
  product.right.is_packed = packs_b(schedule);
  generate_blocked_product(kernel, schedule, product);
}

}  // namespace

extern const Algorithm packed{.name = "packed",
                              .summary = "Turns the signs into floats as it packs them, and multiplies blocks.",
                              .knobs = knobs,
                              .estimate = estimate,
                              .generate = generate,
                              .weight_layout = [](const Key& key, const Schedule&) {
                                return WeightLayout{packed_growth(key, word_bits), "signs"};
                              }};

}  // namespace tilesmith::gemm_bin
