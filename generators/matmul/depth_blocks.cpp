#include "generators/matmul/depth_blocks.h"

#include "runtime/error.h"

namespace tilesmith {

using namespace Halide;

DepthBlocks::DepthBlocks(KernelBuilder& kernel, const Expr& terms, int largest, int multiple)
    : depth(kernel.once(terms)), size(depth), count(1) {
  if (kernel.most(depth) > largest) {
    size = kernel.once(min(depth, round_up(even_share(depth, largest), multiple)));
    count = kernel.once(ceil_div(depth, size));
  }
  capacity = *known(round_up(known(size).value_or(largest), multiple));
}

Loops DepthBlocks::loops(int unroll) const {
  return {{{substep, unroll, Run::unrolled}, {step, size / unroll}},
          {known(depth % size) == 0 ? truth(true) : step < here() / unroll}};
}

Expr DepthBlocks::index(int unroll) { return step * unroll + substep; }

void require_whole_steps(const Expr& terms, int unroll) {
  if (known(terms % unroll) != 0)
    reject("unroll={} must divide the terms of every sum that it may serve", unroll);
}

}  // namespace tilesmith
