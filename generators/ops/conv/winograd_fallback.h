// Ordinary sums for the tiles that the guard finds uneven.
#pragma once

#include "generators/ops/conv/winograd_guard.h"

namespace tilesmith::conv {

// Puts each such tile's outputs, row by row, in the places of its first `products`: (filter in its span, point,
// tile). The span has `filters`.
void sum_uneven_tiles(KernelBuilder& kernel, const Layer& layer, const WinogradTiles& tiles,
                      const TileShape& panel_shape, const Share& filters, const UnevenTiles& uneven,
                      const Array& products);

}  // namespace tilesmith::conv
