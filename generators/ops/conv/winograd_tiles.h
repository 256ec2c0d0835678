// How Winograd tiles cover a layer, and which of them a task has.
#pragma once

#include "generators/cost/tile_shape.h"
#include "generators/loops/task_grid.h"
#include "generators/ops/conv/layer.h"
#include "generators/ops/conv/winograd_space.h"
#include "generators/ops/conv/winograd_transform.h"

namespace tilesmith::conv {

// Under a dilation, a tile takes every so many pixels, and that many tiles interleave.
struct WinogradAxis : AxisPhases {
  // Axis 0 runs down the image, and axis 1 across it. The pattern must fix its filter size, stride and
  // dilation.
  WinogradAxis(KernelBuilder& kernel, int index, int outputs);

  [[nodiscard]] Expr output_of(const Expr& tile, const Expr& index) const {
    return tile / dilation * dilation * transform.outputs() + tile % dilation + index * dilation;
  }
  // Of the first phase.
  [[nodiscard]] Expr input_of(const Expr& tile, const Expr& index) const {
    return output_of(tile, index) * stride - pad;
  }

  WinogradTransform transform;
  int size, stride, dilation;
  Expr pad;
  Expr tiles;
};

inline const Var point_x("point_x");
inline const Var point_y("point_y");
inline const Var tile_line("tile_line");  // A row of tiles, counted within a task.
inline const Var line_tile("line_tile");  // A tile, counted within the task's part of its line.

// A tile's pixels, once they are transformed down its columns.
using HalfTile = std::function<Expr(const Expr& channel, const Expr& x, const Expr& y)>;

// A task takes a block of consecutive tiles of one group, which may run on into later lines and images.
struct WinogradTiles {
  WinogradTiles(KernelBuilder& kernel, const Layer& layer, const Schedule& schedule);

  [[nodiscard]] Loops line_loop() const { return {{{tile_line, most_lines}}, {in_line.count > 0}}; }
  [[nodiscard]] Loops tile_loop() const { return {{{line_tile, in_line.most}}, {line_tile < in_line.count}}; }

  struct Place {
    Expr x, y, item;
  };
  // Of a tile of the task's group.
  [[nodiscard]] Place place_of(const Expr& tile) const {
    return place_of(tile % across.tiles, tile / across.tiles);
  }
  [[nodiscard]] Place place_of(const Expr& x, const Expr& line) const;

  Expr images, groups;
  WinogradAxis down, across;
  int points;
  Expr depth;  // The channels of all phases.
  Expr all;    // The tiles of a group.
  int unit;    // Blocks come in whole strips, and whole sets of interleaved tiles.
  TaskGrid grid;
  Share block;
  Expr most_lines;

  // These depend on the two loops.
  Share in_line;
  Place place;
  Expr index;  // In the block.
};

}  // namespace tilesmith::conv
