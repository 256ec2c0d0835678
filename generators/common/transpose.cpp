#include "generators/common/transpose.h"

#include "generators/common/passes.h"

namespace tilesmith {

std::vector<Loop> block_loops(int lanes) {
  return {{lane, lanes, Run::vectorized}, {row, lanes, Run::unrolled}};
}

Expr transposed(const Nest& nest, int lanes, const Expr& source) {
  // Each step swaps the squares of one size across their diagonal. Only the first cross 128-bit lanes.
  Array block = nest.local("block", block_loops(lanes), source);
  for (int side = lanes / 2; side > 0; side /= 2) {
    std::vector<int> upper;
    std::vector<int> lower;
    for (int i = 0; i < lanes; ++i) {
      upper.push_back((i & side) == 0 ? i : lanes + i - side);
      lower.push_back(upper.back() + side);
    }
    const Expr top = row / (2 * side) * 2 * side + row % side;
    const Expr first = block({lane, top});
    const Expr second = block({lane, top + side});
    block = nest.local("shuffled", block_loops(lanes),
                       select(row == top, shuffled(first, second, upper), shuffled(first, second, lower)));
  }
  return block({lane, row});
}

}  // namespace tilesmith
