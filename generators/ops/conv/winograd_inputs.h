#pragma once

#include "generators/ops/conv/winograd_guard.h"

namespace tilesmith::conv {

// The transforms of a task's tiles, as (channel of any phase, tile, point_x, point_y). `outer` has the task's
// loop.
// If there are `divisors`, each image is divided by its own. A `guard` finds its margins in further rows.
Array transform_inputs(KernelBuilder& kernel, const Layer& layer, const WinogradTiles& tiles, const Nest& outer,
                       const std::optional<Array>& divisors, const std::optional<WinogradGuard>& guard);

// For paired sums: (tile in its block, point_x, point_y, magnitude or excess) of those `inputs`.
Array input_corrections(KernelBuilder& kernel, const WinogradTiles& tiles, const Nest& outer,
                        const Array& inputs, const Array& divisors);

}  // namespace tilesmith::conv
