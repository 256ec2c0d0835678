#pragma once

#include "generators/common/nest.h"

namespace tilesmith {

// The loops over a square block: `row` picks one of `lanes` vectors.
std::vector<Loop> block_loops(int lanes);

// Loads the block `source(lane, row)` in each iteration of `nest`, and gives its transpose at (lane, row).
Expr transposed(const Nest& nest, int lanes, const Expr& source);

}  // namespace tilesmith
