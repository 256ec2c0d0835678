#include "generators/ops/conv/winograd_inputs.h"

#include "generators/matmul/paired_sums.h"
#include "generators/ops/conv/window.h"

namespace tilesmith::conv {
namespace {

const Var slab("slab");    // Some of the channels.
const Var phase("phase");  // Down the image. Those across it lie side by side, and count as channels.
const Var chunk("chunk");  // A vector of them.

// Each gives the pixels in the column point_x of the current tile.

WinogradTransform::Line column_in_place(const KernelBuilder& kernel, const Layer& layer,
                                        const WinogradTiles& tiles, const Expr& chunks, Loops& loops) {
  const int lanes = kernel.lanes();
  const Expr first =
      tiles.across.input_of(tiles.place.x, point_x) * kernel[c] + tiles.grid.item * kernel[group_c];
  const auto vector = [=, &layer, &tiles](const Expr& index, int j) {
    return layer.row_vector(first + index * lanes, lanes, tiles.down.input_of(tiles.place.y, j) + phase,
                            tiles.place.item);
  };
  const Expr is_inside =
      branch("is_inside",
             vector(0, 0).is_inside && vector(chunks - 1, tiles.down.transform.points() - 1).is_inside, loops);
  return [=](int j) { return select(is_inside, vector(chunk, j).inside, vector(chunk, j).padded); };
}

WinogradTransform::Line column_in_window(KernelBuilder& kernel, const Layer& layer, const WinogradTiles& tiles,
                                         const Share& channels, const Nest& nest) {
  const WinogradAxis& down = tiles.down;
  const WinogradAxis& across = tiles.across;
  const Expr left = across.input_of(tiles.in_line.first, 0);
  const auto width = [&](const Expr& count) {
    return (count * across.transform.outputs() + (across.taps - 1) * across.dilation) * across.stride;
  };
  const int rows = down.transform.points() * down.phases;
  const auto y_of = [&](const Expr& index) {
    return down.input_of(tiles.place.y, index / down.phases) + index % down.phases;
  };
  const Array window = copy_window(kernel, layer,
                                   {tiles.place.item,
                                    channels,
                                    {left, width(tiles.in_line.count), width(tiles.in_line.most)},
                                    {0, rows, rows},
                                    y_of},
                                   nest, slab);
  const Expr offset =
      (across.input_of(tiles.place.x, point_x) - left) * channels.most + chunk * kernel.lanes() + lane;
  return [=, phases = down.phases](int j) { return window({offset, j * phases + phase}); };
}

// (channel, point_x, point_y) of the current tile. The last vector of each phase spills into the next phase.
//
// Adjacent tiles share columns, so the columns lie in a ring, and each tile adds only those that are new.
HalfTile transform_down(KernelBuilder& kernel, const Layer& layer, const WinogradTiles& tiles,
                        const Share& channels, const Nest& nest, const std::optional<WinogradGuard>& guard) {
  const int lanes = kernel.lanes();
  const WinogradTransform& down = tiles.down.transform;
  const int columns = tiles.across.transform.points();
  const Expr run = tiles.across.phases * channels.most;
  const Expr chunks = kernel.once(ceil_div(run, lanes));
  const int rows = down.points() + (guard ? guard->column_energies() : 0);
  Loops loops{{{lane, lanes, Run::vectorized}, {point_y, rows, Run::unrolled}, {chunk, chunks}}};
  // In NHWC, the phases across are one run of the image, unless other groups' channels lie between them.
  const WinogradTransform::Line pixel =
      layer.is_nhwc() && (tiles.across.phases == 1 || known(kernel[groups]) == 1)
          ? column_in_place(kernel, layer, tiles, chunks, loops)
          : column_in_window(kernel, layer, tiles, channels, nest);
  const Array half = kernel.task_scratch(
      "half_inputs", {odd_lines((tiles.down.phases - 1) * run + chunks * lanes), columns, rows}, nest,
      line_tile);
  const int shared = tiles.across.dilation == 1 ? tiles.across.taps - 1 : 0;
  const auto in_ring = [=, first = sealed(line_tile * (columns - shared) % columns)](const Expr& x) {
    return sealed(select(first + x < columns, first + x, first + x - columns));
  };
  Expr value = down.of_inputs(point_y, pixel);
  if (guard)
    value = select(point_y < down.points(), value, guard->column_energy(point_y - down.points(), pixel));
  Nest(half, {{{point_x, columns}, {phase, tiles.down.phases}}, {point_x >= only_if(line_tile > 0, shared)}})
      .store(loops, {phase * run + chunk * lanes + lane, in_ring(point_x), point_y}, value);
  return [=](const Expr& channel, const Expr& x, const Expr& y) { return half({channel, in_ring(x), y}); };
}

}  // namespace

Array transform_inputs(KernelBuilder& kernel, const Layer& layer, const WinogradTiles& tiles, const Nest& outer,
                       const std::optional<Array>& divisors, const std::optional<WinogradGuard>& guard) {
  const int lanes = kernel.lanes();
  const WinogradTransform& across = tiles.across.transform;
  const int rows = tiles.down.transform.points();
  Array values = kernel.task_scratch("transformed",
                                     {odd_lines(tiles.depth), tiles.block.most | 1, across.points(),
                                      rows + (guard ? guard->margin_rows() : 0)},
                                     outer, task);

  // An NCHW window is transposed a few channels at a time, so that it stays in the first-level cache.
  const Expr all = kernel[group_c];
  const int phases = tiles.down.phases * tiles.across.phases;
  const bool has_slabs = !layer.is_nhwc() && phases == 1 && known(all).value_or(INT32_MAX) > cache_line;
  const Share channels = has_slabs
                             ? Share{slab * cache_line, min(cache_line, all - slab * cache_line), cache_line}
                             : Share{0, all, all};
  const Loops each_tile = tiles.tile_loop() +
                          Loops{{{slab, has_slabs ? kernel.once(ceil_div(all, cache_line)) : 1}}} +
                          tiles.line_loop();
  const Nest nest = guard ? Nest(values, {}).gated(!guard->looks_masked(), each_tile) : Nest(values, each_tile);
  const HalfTile half = transform_down(kernel, layer, tiles, channels, nest, guard);
  const Expr channel = chunk * lanes + lane;
  const auto halfway = [&](int i) {
    const Expr value = half(channel, i, point_y);
    return divisors ? value * inverse_of((*divisors)({tiles.place.item})) : value;
  };
  const Expr chunks = kernel.once(ceil_div(phases * channels.most, lanes));
  Loops loops{{{lane, lanes, Run::vectorized},
               {point_x, std::max(across.points(), guard ? guard->margins() : 0), Run::unrolled},
               {chunk, chunks},
               {point_y, rows}}};
  std::vector<Expr> at{channels.first + channel, tiles.index, point_x, point_y};
  Expr value = across.of_inputs(point_x, halfway);

  // Only this stage can read `half`, so it runs once more for the margins, which add up over the slabs.
  if (guard) {
    const Var pass("pass");
    const Expr is_guard = pass == 1;
    loops.loops.push_back({pass, 2, Run::unrolled});
    loops.conditions = {point_y < select(is_guard, 1, rows), chunk < select(is_guard, 1, chunks),
                        point_x < select(is_guard, guard->margins(), across.points())};
    const std::vector<Expr> margin_at = guard->margin_at(point_x, tiles.index);
    std::ranges::transform(margin_at, at, at.begin(),
                           [&](const Expr& own, const Expr& other) { return select(is_guard, own, other); });
    value = select(
        is_guard,
        guard->margin(point_x, nest, half, channels.first, chunks) + only_if(slab > 0, values(margin_at)),
        value);
  }
  nest.store(loops, at, value);
  return values;
}

Array input_corrections(KernelBuilder& kernel, const WinogradTiles& tiles, const Nest& outer,
                        const Array& inputs, const Array& divisors) {
  const Var tile("tile");
  const Var which("which");
  const int lanes = kernel.lanes();
  const Loop columns{point_x, tiles.across.transform.points()};
  const Loop rows{point_y, tiles.down.transform.points()};
  Array corrections =
      kernel.task_scratch("corrections", {tiles.block.most, columns.extent, rows.extent, 2}, outer, task);
  const Nest nest(corrections, {{{tile, tiles.block.most}, columns, rows}, {tile < tiles.block.count}});
  const Expr channel = chunk * lanes + lane;
  const Expr excess =
      excess_along(nest, lanes, {{{chunk, ceil_div(tiles.depth, lanes)}}},
                   only_if(below(channel, tiles.depth, lanes), inputs({channel, tile, point_x, point_y})));
  nest.store({{{which, 2, Run::unrolled}}}, {tile, point_x, point_y, which},
             select(which == 0, divisors({tiles.place_of(tiles.block.first + tile).item}), excess));
  return corrections;
}

}  // namespace tilesmith::conv
