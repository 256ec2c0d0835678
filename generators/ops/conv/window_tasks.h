// The schedule that `direct` and `grouped` share. A task takes a band of output rows, a segment of their pixels
// and some panels of filters, and copies the window of the image that they need. A register tile is pixels of
// one row by vectors of filters. It skips the taps that meet only padding.
#pragma once

#include "generators/matmul/register_tile.h"
#include "generators/ops/conv/window.h"

namespace tilesmith::conv {

enum class Panels : uint8_t {
  of_one_group,  // The window has that group's channels.
  across_groups  // A task takes one panel, and the window has the channels with the same numbers.
};

struct WindowTile {
  Expr item;
  Expr filter;  // Of the item, or across groups, of the layer.
  // What `row` meets at the current tap: this many elements into its pixel, and on into the next ones.
  std::function<Expr(const Expr& element)> pixel;
};

// `define` gives the micro-kernel's `term`, and its `depth`, which must have the loops `tap_x` and `tap_y`. It
// runs once for each of the `depth_blocks`.
void generate_in_windows(KernelBuilder& kernel, const Layer& layer, const Schedule& schedule, Panels panels,
                         const Expr& depth_blocks, const std::function<MicroKernel(const WindowTile&)>& define);

// Roughly the share of the taps that it computes.
double live_share(const Key& key);

}  // namespace tilesmith::conv
