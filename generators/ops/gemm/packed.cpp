// The blocked product of two strided matrices, each packed or read in place. It wins on large products.
#include "generators/cost/tile_shape.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/gemm/form.h"

namespace tilesmith::gemm {
namespace {

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  std::vector<Knob> knobs = blocked_product_knobs(machine, size_of(key), true);
  knobs.push_back({"pack", {"b", "both", "none", "a"}});
  knobs.push_back(swap_knob(key, machine));
  add_kr_knob(knobs, key, machine);
  return knobs;
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  generate_blocked_product(kernel, schedule, blocked_product(kernel, schedule));
}

}  // namespace

extern const Algorithm packed{
    .name = "packed",
    .summary = "Multiplies blocks that fit the caches, packing an operand or reading it in place.",
    .knobs = knobs,
    .estimate = blocked_cycles,
    .generate = generate,
    .weight_layout = blocked_weight_layout};

}  // namespace tilesmith::gemm
