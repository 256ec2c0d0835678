#include "generators/ops/conv/winograd_fallback.h"

#include "generators/halide/markers.h"
#include "generators/matmul/register_tile.h"
#include "generators/ops/conv/filters.h"

namespace tilesmith::conv {

namespace {

const Var channel_block("channel_block");
const Var uneven_tile("uneven_tile");
const Var patch_turn("patch_turn");  // Only a place for the patch, inside the gate.
const Var channel("channel");

// A larger tile would be little faster, and lengthen every compilation.
constexpr int most_registers = 18;

// Its rows are whole rows of a Winograd tile's outputs, so that all their pixels lie at constant offsets.
TileShape register_tile_for(const KernelBuilder& kernel, const WinogradTiles& tiles,
                            const TileShape& panel_shape) {
  const int width = tiles.across.transform.outputs();
  const int height = tiles.down.transform.outputs();
  TileShape best{width, 1, panel_shape.lanes};
  const auto cycles = [&](const TileShape& shape) {
    // Multiply-adds, loads, the wait for the last sum, and weights from the second-level cache.
    const int half_cycles =
        std::max({shape.mr * shape.vectors, shape.mr + shape.vectors, 8, 4 * shape.vectors});
    return blocks_of(width * height, shape.mr) * (half_cycles + 1) / shape.vectors;
  };
  for (int lines = 1; lines <= height; ++lines) {
    for (int vectors = 1; vectors <= panel_shape.vectors; ++vectors) {
      const TileShape shape{lines * width, vectors, panel_shape.lanes};
      if (panel_shape.vectors % vectors == 0 &&
          (shape.mr + 1) * vectors <= std::min(most_registers, kernel.registers() - 2) &&
          cycles(shape) < cycles(best))
        best = shape;
    }
  }
  return best;
}

// The pixels under a tile, with its padding written out, for one block of channels. Under a dilation, it has
// only those that the tile takes.
using Patch = std::function<Expr(const Expr& x, const Expr& y)>;

Patch copy_patch(KernelBuilder& kernel, const Layer& layer, const WinogradTiles& tiles, const Nest& nest,
                 const Expr& channels) {
  const Var x("patch_x");
  const Var y("patch_y");
  const Var chunk("patch_chunk");
  const auto reach = [](const WinogradAxis& axis) {
    return (axis.transform.outputs() - 1) * axis.stride + axis.size;
  };
  const int width = reach(tiles.across);
  const Loop rows{y, reach(tiles.down)};
  const auto [tile_x, tile_y, item] = tiles.place_of(tiles.block.first + uneven_tile);
  const Expr left = sealed(tiles.across.input_of(tile_x, 0));
  const Expr image_y = sealed(tiles.down.input_of(tile_y, 0)) + y * tiles.down.dilation;
  const Expr first_channel = channel_block * fallback_channels;

  if (layer.is_nhwc()) {
    const int lanes = kernel.lanes();
    const Array patch = kernel.task_scratch("patch", {fallback_channels, width, rows.extent}, nest, patch_turn);
    const Expr first =
        (left + x * tiles.across.dilation) * kernel[c] + tiles.grid.item * kernel[group_c] + first_channel;
    Nest(patch, {{{x, width}, rows, {chunk, fallback_channels / lanes}}, {chunk * lanes < channels}})
        .store({{{lane, lanes, Run::vectorized}}}, {chunk * lanes + lane, x, y},
               layer.row_vector(first + chunk * lanes, lanes, image_y, item).padded);
    return [=](const Expr& column, const Expr& line) { return patch({channel, column, line}); };
  }
  const int lanes =
      tiles.across.dilation > 1 ? 1 : std::min<int>(kernel.lanes(), std::bit_ceil<unsigned>(width));
  const Array patch =
      kernel.task_scratch("patch", {round_up(width, lanes), rows.extent, fallback_channels}, nest, patch_turn);
  Nest(patch, {{{channel, fallback_channels}, {x, ceil_div(width, lanes)}, rows}, {channel < channels}})
      .store({{{lane, lanes, Run::vectorized}}}, {x * lanes + lane, y, channel},
             layer
                 .row_vector(left + x * lanes * tiles.across.dilation, lanes, image_y, item,
                             first_channel + channel)
                 .padded);
  return [=](const Expr& column, const Expr& line) { return patch({column, line, channel}); };
}

}  // namespace

void sum_uneven_tiles(KernelBuilder& kernel, const Layer& layer, const WinogradTiles& tiles,
                      const TileShape& panel_shape, const Share& filters, const UnevenTiles& uneven,
                      const Array& products) {
  const TileShape shape = register_tile_for(kernel, tiles, panel_shape);
  const WinogradAxis& down = tiles.down;
  const WinogradAxis& across = tiles.across;
  const int width = across.transform.outputs();
  const int outputs = width * down.transform.outputs();
  const int taps = down.size * across.size;
  const FilterLookup weight =
      pack_filters(kernel, {shape.nr()}, kernel[group_c] * taps, [&](const Expr& filter, const Expr& k) {
        return layer.weights({k % across.size, k % taps / across.size, k / taps, filter});
      });

  // A block of channels has its weights in cache for all the tiles.
  const Var part("part");
  const Var run("run");
  const int lines = shape.mr / width;
  const Expr lines_left = sealed(ceil_div(
      kernel[out_h] - down.output_of(tiles.place_of(tiles.block.first + uneven_tile).y, 0), down.dilation));
  const Nest each_tile(products, {{{uneven_tile, tiles.block.most},
                                   {channel_block, kernel.once(ceil_div(kernel[group_c], fallback_channels))}},
                                  {uneven_tile < tiles.block.count}});
  const Nest nest =
      each_tile.gated(uneven.has(uneven_tile),
                      {{{part, ceil_div(outputs, shape.mr)}, {run, filters.most / shape.nr()}, {patch_turn, 1}},
                       {run * shape.nr() < filters.count}});
  const Expr channels = sealed(min(fallback_channels, kernel[group_c] - channel_block * fallback_channels));
  const Patch patch = copy_patch(kernel, layer, tiles, nest, channels);

  const Expr column = run * shape.nr() + column_in(shape);
  const Expr y = part * lines + row / width;
  const Expr k = (channel_block * fallback_channels + channel) * taps + tap_y * across.size + tap_x;
  store_tile(nest,
             {.shape = shape,
              .rows = {part * shape.mr, outputs},
              .columns = {0, shape.nr()},
              .depth = {{{tap_x, across.size}, {tap_y, down.size}, {channel, fallback_channels}},
                        {channel < sealed(select(part * lines < lines_left, channels, 0))}},
              .term = patch(row % width * across.stride + tap_x, y * down.stride + tap_y) *
                      weight(filters.first + column, k, tiles.grid.item),
              .at = {column, part * shape.mr + row, uneven_tile},
              .adds = kernel.most(kernel[group_c]) > fallback_channels ? channel_block > 0 : truth(false)});
}

}  // namespace tilesmith::conv
