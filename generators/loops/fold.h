// Small reductions in registers, once for each iteration of a nest.
#pragma once

#include "generators/loops/nest.h"

namespace tilesmith {

enum class Fold : uint8_t { sum, largest };  // `largest` is for terms that are not negative.

// `term` folded over `depth`, at each place of `shape`.
Expr folded(const Nest& nest, const std::vector<Loop>& shape, const Loops& depth, const Expr& term, Fold fold);

// The largest of any floats. A NaN counts as larger than infinity.
Expr maximum_of(const Nest& nest, const std::vector<Loop>& shape, const Loops& depth, const Expr& term);

// Adding each of the `blocks` up by itself keeps a long sum accurate.
Expr sum_in_blocks(const Nest& nest, const std::vector<Loop>& shape, const Loops& block, const Loops& blocks,
                   const Expr& term);

// One value from the lanes of `vector`.
inline Expr folded_lanes(const Nest& nest, int lanes, const Expr& vector, Fold fold) {
  return folded(nest, {}, {{{lane, lanes, lanes == 1 ? Run::serial : Run::reduced}}}, vector, fold);
}

}  // namespace tilesmith
