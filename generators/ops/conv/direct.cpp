// Direct convolution. A task copies a window of the image once, and the register tile reads its patches from
// there: pixels of one output row by vectors of filters. It wins where channels are too few to repay a
// transform.
#include <fmt/format.h>

#include "generators/matmul/depth_blocks.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/conv/filters.h"
#include "generators/ops/conv/window_tasks.h"

namespace tilesmith::conv {
namespace {

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  const int run = run_length(key, key[dilation_w] == 1);
  std::vector<Knob> knobs = tile_knobs(machine, key[out_w], key[group_filters], run);
  knobs.push_back(block_knob("kc", {96, 192, 384, 768, 1536}, run));
  knobs.push_back(block_knob("band", {1, 2, 4, 8, 16, 32}, key[out_h]));
  knobs.push_back({"order", {"strips_inside", "panels_inside"}});
  knobs.push_back(split_knob(machine));
  return knobs;
}

std::optional<double> estimate(const Key& key, const Machine& machine, const Schedule& schedule) {
  const TileShape tile = tile_shape(schedule);
  const double run = run_length(key, key[dilation_w] == 1);
  const double depth = 1.0 * key[group_c] * key[size_h] * key[size_w];
  const double depth_blocks = blocks_of(run, knob_number(schedule, "kc"));
  const double items = 1.0 * key[batch] * key[groups];
  const double lines = items * key[out_h];
  const double bands = items * blocks_of(key[out_h], knob_number(schedule, "band"));
  const double rows = std::min((lines / bands - 1) * key[stride_h] + static_cast<double>(reach_h(key)),
                               lines / bands * key[size_h]);
  const double window = rows * key[w] * key[group_c];
  const double weights = depth * key[group_filters];
  const double reused = knob_text(schedule, "order") == "panels_inside" ? weights : depth * tile.nr();
  const double sums = lines / bands * key[out_w] * key[group_filters];
  const double staging =
      key[layout] == nhwc ? 0 : sums * 4 / tile.lanes + stall_cycles(machine, sums, 2 * sums);
  const double live = live_share(key);
  // Each run restarts the inner loop, which costs a little of what a store does.
  return lines * live *
             product_cycles(machine, schedule, key[out_w], key[group_filters], depth,
                            depth_blocks * (1 + 0.1 * depth / run)) +
         stall_cycles(machine, weights * lines * blocks_of(key[out_w], tile.mr),
                      reused / depth_blocks + window) +
         bands * (window * window_cycles(key) / machine.lanes() + stall_cycles(machine, weights, weights) +
                  staging);
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const Layer layer(kernel);
  const int unroll = knob_number(schedule, "unroll");
  const Runs runs(kernel, kernel[dilation_w] == 1);
  require_whole_steps(known(runs.length) ? runs.length : kernel[group_c], unroll);  // A run is whole pixels.
  const FilterLookup filter =
      pack_filters_in_runs(kernel, layer, {tile_shape(schedule).nr()}, runs, runs.length);
  const DepthBlocks depth(kernel, runs.length, knob_number(schedule, "kc"), unroll);
  const Expr k = depth.first() + DepthBlocks::index(unroll);

  generate_in_windows(kernel, layer, schedule, Panels::of_one_group, depth.count, [&](const WindowTile& tile) {
    return MicroKernel{.depth = depth.loops(unroll) + Loops{{{tap_x, runs.across}, {tap_y, kernel[size_h]}}},
                       .term = tile.pixel(k) *
                               filter(tile.filter, (tap_y * runs.across + tap_x) * runs.length + k, tile.item)};
  });
}

}  // namespace

extern const Algorithm direct{
    .name = "direct",
    .summary = "Copies a window of the image, and multiplies its pixels with vectors of filters.",
    .knobs = knobs,
    .estimate = estimate,
    .generate = generate,
    .weight_layout = [](const Key& key, const Schedule& schedule) {
      const int width = tile_shape(schedule).nr();
      return WeightLayout{panel_growth(key, width), fmt::format("runs in panels of {}", width)};
    }};

}  // namespace tilesmith::conv
