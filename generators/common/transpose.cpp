#include "generators/common/transpose.h"

namespace tilesmith {

std::vector<Loop> block_loops(int lanes) {
  return {{lane, lanes, Run::vectorized}, {row, lanes, Run::unrolled}};
}

Expr transposed(const Nest& nest, int lanes, const Expr& source) {
  // Read as one long vector, a block is transposed by log2(lanes) perfect shuffles.
  const int half = lanes / 2;
  Array block = nest.local("block", block_loops(lanes), source);
  for (int done = 1; done < lanes; done *= 2) {
    const Expr from = lane / 2 + row % 2 * half;
    block = nest.local("shuffled", block_loops(lanes),
                       select(lane % 2 == 0, block({from, row / 2}), block({from, row / 2 + half})));
  }
  return block({lane, row});
}

}  // namespace tilesmith
