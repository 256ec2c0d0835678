// A long sum with a small result, which threads share by cutting the sum. Each part is a blocked product.
#include "generators/matmul/split_k.h"
#include "generators/cost/tile_shape.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/gemm/form.h"

namespace tilesmith::gemm {
namespace {

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  const Knob parts = parts_knob(size_of(key), 2);
  if (parts.values.empty() || key[k] < 4 * std::max(key[m], key[n])) return {};
  std::vector<Knob> knobs = blocked_product_knobs(machine, size_of(key), true);
  knobs.push_back({"pack", {"none", "b", "both", "a"}});
  knobs.push_back({"swap", {"no"}});
  knobs.push_back(parts);
  return knobs;
}

std::optional<double> estimate(const Key& key, const Machine& machine, const Schedule& schedule) {
  const auto whole = blocked_cycles(key, machine, schedule);
  if (!whole) return std::nullopt;
  return *whole * split_k_slowdown(machine, size_of(key), knob_number(schedule, "parts"));
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  generate_split_k(kernel, blocked_product(kernel, schedule), knob_number(schedule, "parts"),
                   kernel.lanes() * knob_number(schedule, "unroll"),
                   [&](const Product& parts) { generate_blocked_product(kernel, schedule, parts); });
}

}  // namespace

extern const Algorithm split{.name = "split",
                             .summary = "Cuts a long sum into parts, which the threads share.",
                             .knobs = knobs,
                             .estimate = estimate,
                             .generate = generate,
                             .weight_layout = blocked_weight_layout};

}  // namespace tilesmith::gemm
