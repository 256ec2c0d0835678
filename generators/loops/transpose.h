#pragma once

#include <functional>

#include "generators/loops/nest.h"

namespace tilesmith {

// The loops over a square block: `row` picks one of `lanes` vectors.
std::vector<Loop> block_loops(int lanes);

// Loads the block `source(lane, row)` in each iteration of `nest`, and gives its transpose at (lane, row).
Expr transposed(const Nest& nest, int lanes, const Expr& source);

// The total of each of `count` vectors, of which `source` gives the one at `index`. They fill an array of
// vectors in order, at (lane, vec).
Array lane_totals(const Nest& nest, int lanes, int count, const std::function<Expr(const Expr& index)>& source);

}  // namespace tilesmith
