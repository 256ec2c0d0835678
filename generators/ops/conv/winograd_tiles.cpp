#include "generators/ops/conv/winograd_tiles.h"

#include "generators/halide/markers.h"

namespace tilesmith::conv {

WinogradAxis::WinogradAxis(KernelBuilder& kernel, int index, int outputs)
    : AxisPhases(kernel.fixed(size_h + index), kernel.fixed(stride_h + index)),
      transform(outputs, taps),
      size(kernel.fixed(size_h + index)),
      stride(kernel.fixed(stride_h + index)),
      dilation(kernel.fixed(dilation_h + index)),
      pad(kernel[pad_top + index]),
      tiles(kernel.once(ceil_div(kernel[out_h + index], outputs * dilation) * dilation)) {}

namespace {

int units_in_block(const Schedule& schedule, int unit) {
  return std::max(1, knob_number(schedule, "block") / unit);
}

TaskGrid make_grid(KernelBuilder& kernel, const Layer& layer, const Schedule& schedule,
                   const WinogradTiles& tiles) {
  const int columns = tile_shape(schedule).nr();
  const Expr panels = kernel.once(ceil_div(kernel[group_filters], columns));
  Expr units = units_in_block(schedule, tiles.unit);
  // A tuned schedule is known to fit the workspace.
  if (!kernel.pattern().is_exact())
    units = kernel.once(
        clamp((1 << 19) / (tiles.points * tiles.unit) / (tiles.depth + 2 * columns * panels_in_span(schedule)),
              1, units));
  return {kernel,
          knob_text(schedule, "split"),
          {ceil_div(tiles.all, tiles.unit), units},
          {panels, panels},
          kernel[groups],
          layer.threads,
          tiles.all * 2 > kernel[group_filters]};
}

}  // namespace

WinogradTiles::WinogradTiles(KernelBuilder& kernel, const Layer& layer, const Schedule& schedule)
    : images(kernel[batch]),
      groups(kernel[conv::groups]),
      down(kernel, 0, knob_pair(schedule, "outputs").first),
      across(kernel, 1, knob_pair(schedule, "outputs").second),
      points(down.transform.points() * across.transform.points()),
      depth(kernel.once(down.phases * across.phases * kernel[group_c])),
      all(kernel.once(kernel[batch] * down.tiles * across.tiles)),
      unit(tile_shape(schedule).mr * across.dilation),
      grid(make_grid(kernel, layer, schedule, *this)),
      block(elements_of(grid.rows, unit, all)) {
  // The grid's own bound depends on the call's threads, and strides that are constant take no registers.
  if (const auto tiles = known(all)) {
    const int units = (*tiles + unit - 1) / unit;
    block.most = even_share(units, units_in_block(schedule, unit)) * unit;
  }
  most_lines = kernel.once((block.most + across.tiles - 2) / across.tiles + 1);
  const Expr line = sealed(block.first / across.tiles) + tile_line;
  const Expr start = line * across.tiles;
  in_line.first = sealed(max(block.first - start, 0));
  in_line.count = sealed(min(block.first + block.count - start, across.tiles) - in_line.first);
  in_line.most = kernel.once(min(block.most, across.tiles));
  place = place_of(in_line.first + line_tile, line);
  index = sealed(start + in_line.first - block.first) + line_tile;
}

WinogradTiles::Place WinogradTiles::place_of(const Expr& x, const Expr& line) const {
  if (known(images) == 1) return {x, line, grid.item};
  return {x, sealed(line % down.tiles), sealed(line / down.tiles * groups + grid.item)};
}

}  // namespace tilesmith::conv
