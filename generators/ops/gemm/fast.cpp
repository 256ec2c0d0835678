// The blocked product with fewer multiplications. `paired` wins on cores whose additions have pipes of their
// own. `strassen` wins on the largest products, and may take paired sums too.
#include "generators/matmul/fast_product.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/gemm/form.h"

namespace tilesmith::gemm {
namespace {

Schedule packing_both(const Schedule& schedule) { return completed(schedule, "pack=both"); }

std::vector<Knob> knobs(const Key& key, const Machine& machine, const std::vector<int>& levels) {
  if (levels[0] > 0 && !can_sum_in_output(key)) return {};
  std::vector<Knob> knobs = fast_product_knobs(machine, size_of(key), levels);
  // Strassen would transpose its result through the workspace.
  if (!knobs.empty()) knobs.push_back(levels[0] == 0 ? swap_knob(key, machine) : Knob{"swap", {"no"}});
  return knobs;
}

std::optional<double> estimate(const Key& key, const Machine& machine, const Schedule& own) {
  const Schedule schedule = packing_both(own);
  const Form form(key, schedule);
  const auto cycles = fast_product_cycles(machine, schedule, form.size, form.packing(machine));
  return cycles ? std::optional(*cycles + form.extra_cycles(machine, schedule)) : std::nullopt;
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  generate_fast_product(kernel, schedule, blocked_product(kernel, packing_both(schedule)));
}

WeightLayout weight_layout(const Key& key, const Schedule& schedule) {
  return blocked_weight_layout(key, packing_both(schedule));
}

}  // namespace

extern const Algorithm paired{
    .name = "paired",
    .summary = "Multiplies blocks with paired sums, which trade a multiplication for two additions.",
    .accuracy = Accuracy::fast,
    .knobs = [](const Key& key, const Machine& machine) { return knobs(key, machine, {0}); },
    .estimate = estimate,
    .generate = generate,
    .weight_layout = weight_layout};

extern const Algorithm strassen{
    .name = "strassen",
    .summary = "Takes Strassen's seven products of half the size in place of eight.",
    .accuracy = Accuracy::fast,
    .knobs = [](const Key& key, const Machine& machine) { return knobs(key, machine, {1, 2, 3}); },
    .estimate = estimate,
    .generate = generate,
    .weight_layout = weight_layout};

}  // namespace tilesmith::gemm
