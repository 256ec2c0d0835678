// Small reductions in registers, once for each iteration of a nest.
#pragma once

#include "generators/loops/nest.h"

namespace tilesmith {

enum class Fold : uint8_t { sum, largest };  // `largest` is for terms that are not negative.

// `term` folded over `depth`, at each place of `shape`.
Expr folded(const Nest& nest, const std::vector<Loop>& shape, const Loops& depth, const Expr& term, Fold fold);

// One value from the lanes of `vector`.
inline Expr folded_lanes(const Nest& nest, int lanes, const Expr& vector, Fold fold) {
  return folded(nest, {}, {{{lane, lanes, lanes == 1 ? Run::serial : Run::reduced}}}, vector, fold);
}

}  // namespace tilesmith
