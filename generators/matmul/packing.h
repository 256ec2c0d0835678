// Copies a blocked product's operands into the workspace. Packing evaluates their formulas.
#pragma once

#include "generators/matmul/blocking.h"

namespace tilesmith {

// The term `k` of the row or column that is `offset` into a block's strip or panel `group`.
using PackedBlock = std::function<Expr(const Expr& group, const Expr& offset, const Expr& k)>;

// The column that `row` reads, of a square whose columns start at `first`. Squares cover whole groups of
// `group` columns; past the edge, they read the last ones again.
Expr column_of_square(const Product& product, const Expr& first, int group);

// A row block, strip by strip, with its contiguous axis unchanged: the tile broadcasts single elements.
PackedBlock pack_left(const Blocking& blocks, const Factor& left);

// A task's depth block, as the tile reads it: panel by panel, and in each a row of vectors for each term.
// Unless `is_filled`, the tile must fill it.
PackedBlock pack_right(const Blocking& blocks, const Factor& right, bool is_filled = true);

}  // namespace tilesmith
