// Direct convolution. A task pads a band of image rows once, and the register tile reads its patches from
// there: pixels of one output row by vectors of filters. It wins where channels are too few to repay a
// transform.
#include <numeric>

#include "generators/common/register_tile.h"
#include "generators/common/task_grid.h"
#include "generators/conv/layer.h"

namespace tilesmith::conv {
namespace {

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  const int run = key[size_w] * key[c];
  std::vector<Knob> knobs = tile_knobs(machine, key[out_w], key[filters], run);
  knobs.push_back(block_knob("kc", {96, 192, 384, 768}, run));
  knobs.push_back(block_knob("band", {1, 2, 4, 8, 16, 32}, key[out_h]));
  knobs.push_back({"order", {"strips_inside", "panels_inside"}});
  knobs.push_back(split_knob(machine));
  return knobs;
}

std::optional<double> estimate(const Key& key, const Machine& machine, const Schedule& schedule) {
  const TileShape tile = tile_shape(schedule);
  const double run = 1.0 * key[size_w] * key[c];
  const double depth = run * key[size_h];
  const double depth_blocks = blocks_of(run, knob_number(schedule, "kc"));
  const double lines = 1.0 * key[batch] * key[out_h];
  const double bands = key[batch] * blocks_of(key[out_h], knob_number(schedule, "band"));
  const double band = ((lines / bands - 1) * key[stride_h] + key[size_h]) * key[w] * key[c];
  const double weights = depth * key[filters];
  const double reused = knob_text(schedule, "order") == "panels_inside" ? weights : depth * tile.columns();
  // Each row of the filter restarts the inner loop, which costs a little of what a store does.
  return lines *
             product_cycles(schedule, key[out_w], key[filters], depth, depth_blocks * (1 + 0.1 * key[size_h])) +
         stall_cycles(machine, weights * lines * blocks_of(key[out_w], tile.rows),
                      reused / depth_blocks + band) +
         bands * (band * 2 / machine.lanes() + stall_cycles(machine, weights, weights)) +
         channels_last_cycles(key, machine);
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const Layer layer(kernel);
  const ChannelsLast view(kernel, layer);
  const TileShape tile = tile_shape(schedule);
  const int unroll = knob_number(schedule, "unroll");
  const Expr run = kernel[size_w] * kernel[c];
  const FilterLookup filter = pack_filters_channels_last(kernel, layer, tile.columns(), run);
  const DepthBlocks depth(kernel, run, knob_number(schedule, "kc"), unroll);

  const Var y("y");
  const Expr panels = ceil_div(kernel[filters], tile.columns());
  const TaskGrid grid(kernel, schedule, {kernel[out_h], knob_number(schedule, "band")}, {panels, panels},
                      kernel[batch], layer.threads, kernel[out_h] * kernel[out_w] > kernel[filters]);
  Loops outer{
      {{strip, ceil_div(kernel[out_w], tile.rows)}, {y, grid.rows.most}, {DepthBlocks::block, depth.count}},
      {y < grid.rows.count, panel < grid.columns.count}};
  outer.loops.insert(knob_text(schedule, "order") == "panels_inside" ? outer.loops.begin() : outer.loops.end(),
                     {panel, grid.columns.most});
  outer.loops.push_back(grid.loop);
  const Nest nest(view.out(), outer);

  const int lanes = kernel.lanes();
  const auto span = [&](const Expr& outputs, int stride, int size) {
    return (outputs - 1) * kernel[stride] + kernel[size];
  };
  const Expr band_vectors = kernel.once(ceil_div(span(kernel[out_w], stride_w, size_w) * kernel[c], lanes));
  const Expr band_rows = span(grid.rows.most, stride_h, size_h);
  const Array band = kernel.task_scratch("band", {band_vectors * lanes, band_rows}, nest, task);
  const Var band_x("band_x");
  const Var band_y("band_y");
  const Expr offset = band_x * lanes + lane;
  Nest(band, {{{band_x, band_vectors}, {band_y, band_rows}}})
      .store({{{lane, lanes, Run::vectorized}}}, {offset, band_y},
             view.padded(offset - kernel[pad_left] * kernel[c],
                         grid.rows.first * kernel[stride_h] - kernel[pad_top] + band_y, grid.item,
                         Halide::Internal::const_true()));

  const Var tap_y("tap_y");
  Loops terms = depth.loops(unroll);
  terms.loops.push_back({tap_y, kernel[size_h]});
  const Expr k = depth.first() + DepthBlocks::index(unroll);
  const Expr x = strip * tile.rows + row;
  const Expr first_filter = (grid.columns.first + panel) * tile.columns();
  const Expr f = first_filter + column_in(tile);
  store_tile(nest, {.shape = tile,
                    .rows = {strip * tile.rows, kernel[out_w]},
                    .columns = {first_filter, kernel[filters]},
                    .depth = terms,
                    .term = band({x * kernel[stride_w] * kernel[c] + k, y * kernel[stride_h] + tap_y}) *
                            filter(f, tap_y * run + k),
                    .at = {view.out_offset(f, x, grid.rows.first + y, grid.item)},
                    .adds = DepthBlocks::block > 0,
                    .start = layer.bias({f})});
  view.finish();
}

}  // namespace

extern const Algorithm direct{.name = "direct", .knobs = knobs, .estimate = estimate, .generate = generate};

}  // namespace tilesmith::conv
