#pragma once

#include "generators/conv/winograd_tiles.h"

namespace tilesmith::conv {

// The transforms of a task's tiles, as (channel of any phase, tile, point_x, point_y). `outer` has the task's
// loop.
Array transform_inputs(KernelBuilder& kernel, const Layer& layer, const WinogradTiles& tiles,
                       const Nest& outer);

}  // namespace tilesmith::conv
