// Layers whose filters each see one channel. No pixel is shared among filters, so the register tile multiplies
// lane by lane: in NHWC, pixels of a row by vectors of channels, read in place; in NCHW, rows by vectors of
// their pixels, read from a padded copy. Unrolled taps share the loads of the pixels that they have in common.
#include <fmt/format.h>

#include "generators/matmul/tile_store.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/conv/filters.h"
#include "generators/ops/conv/planes.h"

namespace tilesmith::conv {
namespace {

constexpr int most_unrolled = 11;  // Taps along an axis.
constexpr int most_task_columns = 1024;

// The extents that the register tile's rows and columns cover.
std::pair<int, int> tiled_extents(const Key& key) {
  return key[layout] == nhwc ? std::pair(key[out_w], key[c]) : std::pair(key[out_h], key[out_w]);
}

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  if (key[group_c] != 1 || (key[layout] == nhwc && key[group_filters] != 1)) return {};
  const auto [rows, columns] = tiled_extents(key);
  Knob tile{.name = "tile", .is_major = true};
  for (int vectors = 1; vectors <= std::min(4.0, blocks_of(columns, machine.lanes())); ++vectors) {
    for (const int height : {1, 2, 3, 4, 5, 6, 7, 8, 10, 14}) {
      if (height <= rows && (height + 1) * vectors + 2 <= machine.registers())
        tile.values.push_back(fmt::format("{}x{}", height, vectors));
    }
  }
  return {tile,
          lanes_knob(machine, columns),
          block_knob("band", {1, 2, 4, 8, 16, 32, 64}, key[out_h]),
          {"order", {"panels_inside", "strips_inside"}},
          key[layout] == nhwc ? split_knob(machine) : split_knob({})};
}

std::optional<double> estimate(const Key& key, const Machine& machine, const Schedule& schedule) {
  const TileShape tile = tile_shape(schedule);
  const bool is_nhwc = key[layout] == nhwc;
  const auto [rows, columns] = tiled_extents(key);
  const double taps = 1.0 * key[size_h] * key[size_w];
  const double shared_taps = key[is_nhwc ? size_w : size_h];
  const double loads =
      std::min((tile.mr - 1.0) * key[is_nhwc ? stride_w : stride_h] + shared_taps, tile.mr * shared_taps);
  const double spilled = std::max(0.0, (tile.mr + loads) * tile.vectors + 1 - machine.registers());
  const double sums = tile.mr * tile.vectors;
  const double one_tile = taps / shared_taps *
                              std::max(shared_taps * std::max(sums / 2, 3.0),
                                       (loads + shared_taps) * tile.vectors / 2 + spilled / 2) +
                          sums + 10;
  const double tiles = blocks_of(rows, tile.mr) * blocks_of(columns, tile.nr());
  const double bands = blocks_of(key[out_h], std::max(knob_number(schedule, "band"), is_nhwc ? 1 : tile.mr));
  if (is_nhwc) return key[batch] * (key[out_h] * tiles * one_tile + 30 * bands);
  // Each row of a task's planes takes whole vectors.
  if (planes_size(key, std::min(key[out_h], std::max(knob_number(schedule, "band"), tile.mr)) + 1,
                  std::min(key[out_w], most_task_columns) + tile.lanes) > most_task_floats)
    return std::nullopt;
  const double copied = planes_size(key, key[out_h], key[out_w]) *
                        (1 + (bands - 1) * static_cast<double>(reach_h(key) - 1) / key[h]);
  return 1.0 * key[batch] * key[filters] * (tiles * one_tile + 2.5 * copied / tile.lanes + 30 * bands);
}

Loop unrolled_if_short(const Var& tap, const Expr& size) {
  return {tap, size, unrolled_up_to(most_unrolled, size)};
}

Loops tile_loops(const Schedule& schedule, const Share& strips, const Share& panels) {
  Loops tiles{{{panel, panels.most}, {strip, strips.most}}, {strip < strips.count, panel < panels.count}};
  if (knob_text(schedule, "order") != "panels_inside") std::swap(tiles.loops[0], tiles.loops[1]);
  return tiles;
}

// A last vector of channels that overlaps the one before needs no mask. It stores some outputs twice, so they
// must not be the residual.
bool may_overlap_vectors(const Pattern& pattern, int lanes) {
  const bool is_whole = pattern.fixes(c) && pattern.low[c] % lanes == 0;
  return !is_whole && pattern.low[c] >= lanes && pattern.high[residual_field] == no_residual;
}

// The image's column that a pixel of the output reads at a tap.
Expr column_of(const KernelBuilder& kernel, const Expr& pixel, const Expr& tap) {
  return pixel * kernel[stride_w] - kernel[pad_left] + tap * kernel[dilation_w];
}

// What a tile reads in NHWC: pixels of one output row by vectors of channels.
struct RowTile {
  Expr item, y;
  Expr first_pixel;
  Expr channel;
  Expr has_channel;
};

// out[y][pixel][channel] is the sum over the taps of image[y'][x'][channel] weights[tap][channel].
MicroKernel sum_of_taps(KernelBuilder& kernel, const Layer& layer, const TileShape& shape, const RowTile& tile,
                        const Expr& weight) {
  const Expr x = column_of(kernel, tile.first_pixel + row, tap_x);
  const Expr y = tile.y * kernel[stride_h] - kernel[pad_top] + tap_y * kernel[dilation_h];
  const auto pixel_at = [&](const Expr& column) {
    return layer.image({layer.image_offset(tile.channel, y * kernel[w] + column, tile.item)});
  };
  // LLVM would keep a condition's masks in 16 bits, and widen them at each use.
  const Expr mask = select(x >= 0 && x < kernel[w], -1, 0) ^ kernel.once(opaque_zero());
  const Expr nearest = load_or_zero(tile.has_channel, pixel_at(clamp(x, 0, kernel[w] - 1)));
  return {
      .shape = shape,
      .depth = {{unrolled_if_short(tap_x, kernel[size_w]), {tap_y, kernel[size_h]}}, {y >= 0, y < kernel[h]}},
      .term = pixel_at(x) * weight,
      .special_term = Halide::reinterpret<float>(Halide::reinterpret<int32_t>(nearest) & mask) * weight};
}

// The tiles of a row come in three kinds, each with its own inner loop, since tests at each tile would take as
// long as its few terms.
enum TileKind : uint8_t { clear_of_padding, meeting_padding, partial };

// Of the tile at `first_pixel` and `panel`. The branch goes between the two loops of `tiles`.
Expr branch_on_kind(const KernelBuilder& kernel, const TileShape& tile, const Expr& first_pixel,
                    const Expr& whole_panels, Loops& tiles) {
  const Expr is_full = first_pixel + tile.mr <= kernel[out_w];
  const Expr is_clear = column_of(kernel, first_pixel, 0) >= 0 &&
                        column_of(kernel, first_pixel + tile.mr - 1, kernel[size_w] - 1) < kernel[w];
  const Loop outer = tiles.loops.back();
  tiles.loops.pop_back();
  Expr kind = branch("kind",
                     {{clear_of_padding, is_full && is_clear && panel < whole_panels},
                      {meeting_padding, is_full && !is_clear && panel < whole_panels},
                      {partial, panel >= only_if(is_full, whole_panels)}},
                     tiles);
  tiles.loops.push_back(outer);
  return kind;
}

// A task takes a band of rows and some panels of channels, and a block is a segment of one row.
void generate_nhwc(KernelBuilder& kernel, const Layer& layer, const Schedule& schedule) {
  const TileShape tile = tile_shape(schedule);
  const Expr panels = kernel.once(ceil_div(kernel[c], tile.nr()));
  const TaskGrid grid(kernel, knob_text(schedule, "split"), {kernel[out_h], knob_number(schedule, "band")},
                      {panels, most_task_columns / tile.nr()}, kernel[batch], layer.threads, kernel[out_h] > 2);
  const Expr item = grid.item * kernel[groups];
  const Var segment("segment");
  const Var y("y");
  const Expr segment_strips = kernel.once(
      min(ceil_div(kernel[out_w], tile.mr), max(8192 / (tile.mr * tile.nr() * grid.columns.most), 1)));
  const Share pixels =
      elements_of({segment * segment_strips, segment_strips, segment_strips}, tile.mr, kernel[out_w]);
  const Share channels = elements_of(grid.columns, tile.nr(), kernel[c]);
  const Result result = layer.result();
  const bool is_staged = needs_staging(result, false);
  const bool overlaps = may_overlap_vectors(kernel.pattern(), tile.lanes) && !is_staged;
  const Expr first_pixel = pixels.first + strip * tile.mr;
  const Expr first_channel = channels.first + panel * tile.nr();
  const Expr all_channels = overlaps ? round_up(kernel[c], tile.lanes) : kernel[c];

  Loops tiles = tile_loops(schedule, {0, ceil_div(pixels.count, tile.mr), segment_strips}, grid.columns);
  const Expr kind = branch_on_kind(kernel, tile, first_pixel, (kernel[c] - channels.first) / tile.nr(), tiles);
  const Expr is_whole = kind != int{partial};
  const Destination destination(
      kernel, result, is_staged, tile.lanes,
      {{(grid.rows.first + y) * kernel[out_w] + pixels.first, pixels.count, pixels.most}, channels, item},
      tiles,
      {{{segment, kernel.once(ceil_div(kernel[out_w], pixels.most))}, {y, grid.rows.most}, grid.loop},
       {y < grid.rows.count}});

  const Array weights = pack_across_groups(kernel, layer, tile.lanes, overlaps);
  const Expr vector_start = first_channel + vec * tile.lanes;
  const Expr channel =
      (overlaps ? select(is_whole, vector_start, min(vector_start, kernel[c] - tile.lanes)) : vector_start) +
      lane;
  const Expr has_channel =
      overlaps ? truth(true)
               : simplified(is_whole || vec < tile_width - 1 || below(channel, kernel[c], tile.lanes));
  MicroKernel sum =
      sum_of_taps(kernel, layer, tile, {item, grid.rows.first + y, first_pixel, channel, has_channel},
                  weights({lane, 0, tap_x, tap_y, (grid.columns.first + panel) * tile.vectors + vec}));
  sum.is_special = kind != int{clear_of_padding};
  // Constant edges leave a whole tile without tests.
  sum.rows = {only_if(!is_whole, first_pixel), select(is_whole, tile.mr, kernel[out_w])};
  sum.columns = {only_if(!is_whole, first_channel), select(is_whole, tile.nr(), all_channels)};
  store_tile(kernel, destination, sum, {strip * tile.mr + row, simplified(channel - channels.first)});
}

// Here the result has a matrix for each filter: its output's rows and columns.
Result result_of_filter(const KernelBuilder& kernel, const Layer& layer, const Expr& filter, const Expr& item) {
  const Result by_filters = layer.result(false);
  const auto cell_of = [=, width = kernel[out_w]](const Cell& cell) {
    return Cell{filter, cell.row * width + cell.column, item};
  };
  Result result = by_filters;
  result.at = [=](const Cell& cell) { return by_filters.at(cell_of(cell)); };
  result.bias = [=](const Cell& cell) { return by_filters.bias(cell_of(cell)); };
  return result;
}

// A task takes a band of each of a few filters, enough to be worth starting.
void generate_nchw(KernelBuilder& kernel, const Layer& layer, const Schedule& schedule) {
  const TileShape tile = tile_shape(schedule);
  const Expr all_filters = kernel.once(kernel[batch] * kernel[filters]);
  const Expr task_filters =
      kernel.once(clamp(4096 / (kernel[out_h] * kernel[out_w]), 1, ceil_div(all_filters, layer.threads)));
  const EvenShares bands(kernel, ceil_div(kernel[out_h], tile.mr),
                         std::max(1, knob_number(schedule, "band") / tile.mr));
  const EvenShares segments(kernel, ceil_div(kernel[out_w], tile.nr()), most_task_columns / tile.nr());
  const Loop tasks{task, kernel.once(ceil_div(all_filters, task_filters) * bands.count * segments.count),
                   Run::parallel};
  const Share strips = bands[task / segments.count % bands.count];
  const Share panels = segments[task % segments.count];
  const Var turn("turn");
  const Expr index = task / (segments.count * bands.count) * task_filters + turn;
  const Expr item = index / kernel[group_filters];
  const Result result = result_of_filter(kernel, layer, index % kernel[group_filters], item);
  const ResultBlock block{elements_of(strips, tile.mr, kernel[out_h]),
                          elements_of(panels, tile.nr(), kernel[out_w]), item};
  const Destination destination(kernel, result, needs_staging(result, false), tile.lanes, block,
                                tile_loops(schedule, strips, panels),
                                {{{turn, task_filters}, tasks}, {index < all_filters}});

  const Planes planes(kernel, min(block.rows.most, kernel[out_h]), min(block.columns.most, kernel[out_w]),
                      tile.lanes, tile.lanes);
  const Array copy = kernel.task_scratch("planes", {planes.size + tile.lanes}, destination.nest(), turn);
  planes.fill(layer, {item, 0, block.columns.first, block.rows.first}, copy, 0, {});

  const Array weights = pack_across_groups(kernel, layer, 1);
  const Offset offset{strip * tile.mr + row, panel * tile.nr() + column_in(tile)};
  store_tile(
      kernel, destination,
      {.shape = tile,
       .rows = {block.rows.first + strip * tile.mr, kernel[out_h]},
       .columns = {block.columns.first + panel * tile.nr(), kernel[out_w]},
       .depth = {{unrolled_if_short(tap_y, kernel[size_h]),
                  known(kernel[size_w]) == 3 ? Loop{tap_x, 3, Run::unrolled} : Loop{tap_x, kernel[size_w]}}},
       .term = copy({planes.start_of(tap_x, tap_y) + offset.row * planes.pitch + offset.column}) *
               weights({0, 0, tap_x, tap_y, index % kernel[filters]})},
      offset);
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const Layer layer(kernel);
  (layer.is_nhwc() ? generate_nhwc : generate_nchw)(kernel, layer, schedule);
}

WeightLayout weight_layout(const Key& key, const Schedule& schedule) {
  const int width = key[layout] == nhwc ? tile_shape(schedule).lanes : 1;
  return layout_across_groups(key, width, may_overlap_vectors({key, key}, width));
}

}  // namespace

extern const Algorithm depthwise{.name = "depthwise",
                                 .summary = "Multiplies lane by lane, since each filter sees one channel.",
                                 .knobs = knobs,
                                 .estimate = estimate,
                                 .generate = generate,
                                 .weight_layout = weight_layout};

}  // namespace tilesmith::conv
