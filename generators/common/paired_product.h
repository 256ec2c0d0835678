#pragma once

#include "generators/common/blocking.h"

namespace tilesmith {

// Packs both operands of a blocked product for paired sums, and has the tile's first `rows` rows take them. Each
// depth block has its own magnitudes.
void multiply_in_pairs(const Blocking& blocks, int rows, TileSum& sum);

}  // namespace tilesmith
