#pragma once

#include "generators/conv/winograd_tiles.h"

namespace tilesmith::conv {

// The transforms of a task's tiles, as (channel of any phase, tile, point_x, point_y). `outer` has the task's
// loop.
// If there are `divisors`, each image is divided by its own.
Array transform_inputs(KernelBuilder& kernel, const Layer& layer, const WinogradTiles& tiles, const Nest& outer,
                       const std::optional<Array>& divisors);

// For paired sums: (tile in its block, point_x, point_y, magnitude or excess) of those `inputs`.
Array input_corrections(KernelBuilder& kernel, const WinogradTiles& tiles, const Nest& outer,
                        const Array& inputs, const Array& divisors);

}  // namespace tilesmith::conv
