// A product that fits in the first caches: one block, nothing prefetched, nothing packed but a transposed B,
// and the sum unrolled as far as its whole length.
#include <fmt/format.h>

#include "generators/cost/tile_shape.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/gemm/form.h"

namespace tilesmith::gemm {
namespace {

constexpr int most_unrolled = 32;

Schedule with_blocks(const Key& largest, const Schedule& schedule) {
  const ProductSize size = size_of(largest);
  const TileShape tile = tile_shape(schedule);
  return completed(
      schedule, fmt::format("kc={} mc={} nc={} prefetch=none swap=no pack={}", size.depth, size.rows + tile.mr,
                            size.columns + tile.nr(),
                            largest[trans_b] != plain && largest[constant] != constant_b ? "b" : "none"));
}

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  const auto [rows, columns, depth, items] = size_of(key);
  if (rows > 4096 || depth * columns > 1 << 16 || rows * columns * depth > 1 << 21) return {};
  std::vector<Knob> knobs =
      tile_knobs(machine, key[m], static_cast<int64_t>(columns), static_cast<int64_t>(depth), true);
  std::vector<int> unrolls;
  for (int unroll = 1; unroll <= most_unrolled; ++unroll) {
    if (std::fmod(depth, unroll) == 0 && (unroll <= 10 || unroll == depth)) unrolls.push_back(unroll);
  }
  knobs.back() = numeric_knob("unroll", unrolls);
  knobs.push_back({"order", {"panels_inside", "strips_inside"}});
  knobs.push_back(split_knob(machine));
  return knobs;
}

std::optional<double> estimate(const Key& key, const Machine& machine, const Schedule& schedule) {
  const double unroll = knob_number(schedule, "unroll");
  const double looping = unroll == size_of(key).depth ? 0 : 0.03 + 0.05 / unroll;
  return blocked_cycles(key, machine, with_blocks(key, schedule)).value() * (0.85 + looping);
}

void generate(KernelBuilder& kernel, const Schedule& own) {
  Key largest = kernel.pattern().high;
  largest[constant] = kernel.pattern().low[constant];
  const Schedule schedule = with_blocks(largest, own);
  generate_blocked_product(kernel, schedule, blocked_product(kernel, schedule));
}

}  // namespace

extern const Algorithm unrolled{.name = "unrolled",
                                .summary = "Multiplies the whole product as one block, with its sum unrolled.",
                                .knobs = knobs,
                                .estimate = estimate,
                                .generate = generate,
                                .weight_layout = [](const Key& key, const Schedule& schedule) {
                                  return blocked_weight_layout(key, with_blocks(key, schedule));
                                }};

}  // namespace tilesmith::gemm
