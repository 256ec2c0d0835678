// Direct convolution. A task copies a window of the image once, and the register tile reads its patches from
// there: pixels of one output row by vectors of filters. It wins where channels are too few to repay a
// transform.
#include <fmt/format.h>

#include "generators/common/depth_blocks.h"
#include "generators/common/destination.h"
#include "generators/conv/filters.h"
#include "generators/conv/window.h"

namespace tilesmith::conv {
namespace {

constexpr int most_held = 1 << 18;  // Floats, in a task's window and in its staged sums.
constexpr int most_task_filters = 1024;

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
  const double reused = knob_text(schedule, "order") == "panels_inside" ? weights : depth * tile.columns();
  const double sums = lines / bands * key[out_w] * key[group_filters];
  const double staging =
      key[layout] == nhwc ? 0 : sums * 4 / tile.lanes + stall_cycles(machine, sums, 2 * sums);
  // Each run restarts the inner loop, which costs a little of what a store does.
  return lines * product_cycles(machine, schedule, key[out_w], key[group_filters], depth,
                                depth_blocks * (1 + 0.1 * depth / run)) +
         stall_cycles(machine, weights * lines * blocks_of(key[out_w], tile.rows),
                      reused / depth_blocks + window) +
         bands * (window * window_cycles(key) / machine.lanes() + stall_cycles(machine, weights, weights) +
                  staging);
}

// The rows of a window: all those that a band of outputs spans or, if they are fewer, each output's own.
struct WindowRows {
  WindowRows(KernelBuilder& kernel, const Expr& band)
      : is_sparse(kernel.once(select(band * kernel[size_h] < (band - 1) * kernel[stride_h] +
                                                                 last_tap(kernel, size_h, dilation_h) + 1,
                                     1, 0)) == 1),
        output_step(kernel.once(select(is_sparse, kernel[size_h], kernel[stride_h]))),
        tap_step(kernel.once(select(is_sparse, 1, kernel[dilation_h]))) {}

  [[nodiscard]] Expr of(const Expr& y, const Expr& tap) const { return y * output_step + tap * tap_step; }

  Expr is_sparse, output_step, tap_step;
};

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const Layer layer(kernel);
  const Result result = layer.result();
  const TileShape tile = tile_shape(schedule);
  const int unroll = knob_number(schedule, "unroll");
  const Runs runs(kernel, kernel[dilation_w] == 1);
  const FilterLookup filter = pack_filters_in_runs(kernel, layer, tile.columns(), runs, runs.length);
  const DepthBlocks depth(kernel, runs.length, knob_number(schedule, "kc"), unroll);

  const bool is_staged = needs_staging(result, known(depth.count) != 1);

  // A task takes a band of rows and a segment of their pixels, as large as most_held allows.
  const auto span = [&](const Expr& outputs) {
    return (outputs - 1) * kernel[stride_w] + last_tap(kernel, size_w, dilation_w) + 1;
  };
  const Expr column_room = kernel.once(most_held / (kernel[size_h] * kernel[group_c]));
  const Expr band =
      kernel.once(clamp(column_room / span(tile.rows), 1, min(kernel[out_h], knob_number(schedule, "band"))));
  const WindowRows rows(kernel, band);
  const auto height = [&](const Expr& outputs) { return rows.of(outputs - 1, kernel[size_h] - 1) + 1; };
  const Expr panels = kernel.once(ceil_div(kernel[group_filters], tile.columns()));
  const Expr most_panels = kernel.once(min(panels, most_task_filters / tile.columns()));
  const Expr fitting =
      kernel.once(min((most_held / kernel[group_c] / height(band) - span(1)) / kernel[stride_w] + 1,
                      most_held / (is_staged ? 16 : 1) / (band * most_panels * tile.columns())));
  const Expr strips = kernel.once(ceil_div(kernel[out_w], tile.rows));
  const Expr segment_strips = kernel.once(ceil_div(strips, ceil_div(strips, max(fitting / tile.rows, 1))));
  const Expr segments = kernel.once(ceil_div(strips, segment_strips));
  const TaskGrid grid(kernel, schedule, {kernel[out_h], band}, {panels, most_panels},
                      kernel.once(layer.items() * segments), layer.threads,
                      kernel[out_h] * kernel[out_w] > kernel[group_filters]);
  const Expr item = grid.item / segments;
  const Share pixels = elements_of({grid.item % segments * segment_strips, segment_strips, segment_strips},
                                   tile.rows, kernel[out_w]);

  const Var y("y");
  Loops tiles{{{strip, segment_strips}, {y, grid.rows.most}, {DepthBlocks::block, depth.count}},
              {y < grid.rows.count, panel < grid.columns.count, strip * tile.rows < pixels.count}};
  tiles.loops.insert(knob_text(schedule, "order") == "panels_inside" ? tiles.loops.begin() : tiles.loops.end(),
                     {panel, grid.columns.most});
  const Destination destination(
      kernel, result, is_staged, tile.lanes,
      {.rows = {grid.rows.first * kernel[out_w] + pixels.first, pixels.count, pixels.most},
       .columns = elements_of(grid.columns, tile.columns(), kernel[group_filters]),
       .item = item,
       .lines = grid.rows,
       .line_step = kernel[out_w]},
      tiles, {{grid.loop}});

  const auto y_of = [&](const Expr& index) {
    return grid.rows.first * kernel[stride_h] - kernel[pad_top] +
           select(rows.is_sparse,
                  index / kernel[size_h] * kernel[stride_h] + index % kernel[size_h] * kernel[dilation_h],
                  index);
  };
  const Array window = copy_window(kernel, layer,
                                   {item,
                                    {0, kernel[group_c], kernel[group_c]},
                                    {pixels.first * kernel[stride_w] - kernel[pad_left], span(pixels.count),
                                     kernel.once(span(min(pixels.most, kernel[out_w])))},
                                    {0, height(grid.rows.count), kernel.once(height(grid.rows.most))},
                                    y_of},
                                   destination.nest(), task);

  const Var run("run");
  const Var tap_y("tap_y");
  const Expr k = depth.first() + DepthBlocks::index(unroll);
  const Offset offset{strip * tile.rows + row, panel * tile.columns() + column_in(tile), y};
  const Expr x = offset.row * kernel[stride_w] + run * kernel[dilation_w];
  destination.store_tile({.shape = tile,
                          .rows = {pixels.first + strip * tile.rows, kernel[out_w]},
                          .columns = {(grid.columns.first + panel) * tile.columns(), kernel[group_filters]},
                          .depth = depth.loops(unroll) + Loops{{{run, runs.across}, {tap_y, kernel[size_h]}}},
                          .term = window({x * kernel[group_c] + k, rows.of(y, tap_y)}) *
                                  filter(grid.columns.first * tile.columns() + offset.column,
                                         (tap_y * runs.across + run) * runs.length + k, item)},
                         offset, DepthBlocks::block, depth.count);
}

}  // namespace

extern const Algorithm direct{
    .name = "direct",
    .summary = "Copies a window of the image, and multiplies its pixels with vectors of filters.",
    .version = 5,
    .knobs = knobs,
    .estimate = estimate,
    .generate = generate,
    .weight_layout = [](const Key& key, const Schedule& schedule) {
      const int width = tile_shape(schedule).columns();
      return WeightLayout{panel_growth(key, width), fmt::format("runs in panels of {}", width)};
    }};

}  // namespace tilesmith::conv
