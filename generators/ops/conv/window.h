// A task's copy of a part of one item's image: channels last, with its padding written out.
#pragma once

#include "generators/loops/task_grid.h"
#include "generators/ops/conv/layer.h"

namespace tilesmith::conv {

struct WindowArea {
  Expr item;
  Share channels;
  Share pixels;  // Across. They may start before the image.
  Share rows;    // Their count; `y_of` places each.
  std::function<Expr(const Expr& row)> y_of;
  bool has_padding_rows = true;  // If not, the rows outside the image stay unwritten.
};

// (pixel * channels.most + channel, row), filled in each iteration of `nest`'s loop `var`. A vector may start
// anywhere in it.
Array copy_window(KernelBuilder& kernel, const Layer& layer, const WindowArea& area, const Nest& nest,
                  const Var& var);

// The cycles for each vector that it holds.
inline double window_cycles(const Key& key) { return key[layout] == nhwc ? 2 : 5; }

}  // namespace tilesmith::conv
