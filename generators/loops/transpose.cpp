#include "generators/loops/transpose.h"

#include "generators/halide/markers.h"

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

// Each step joins two vectors into one, adding neighbours: first lanes within 128 bits, and then such runs.
Array lane_totals(const Nest& nest, int lanes, int count,
                  const std::function<Expr(const Expr& index)>& source) {
  const int run = std::min(lanes, 16 / source(0).type().bytes());
  const auto vectors = [&] {
    return std::vector<Loop>{{lane, lanes, Run::vectorized}, {vec, count, Run::unrolled}};
  };
  Array totals = nest.local("terms", vectors(), source(vec));
  for (int joined = 1; joined < lanes; joined *= 2) {
    const int unit = joined < run ? 1 : run;
    const int span = joined < run ? run : lanes;
    std::vector<int> evens(lanes);
    std::vector<int> odds(lanes);
    for (int i = 0; i < lanes; ++i) {
      const int twice = i % span / unit * 2 * unit;
      evens[i] = twice / span * lanes + i / span * span + twice % span + i % unit;
      odds[i] = evens[i] + unit;
    }
    const Expr first = totals({lane, 2 * vec});
    const Expr second = totals({lane, min(2 * vec + 1, count - 1)});
    count = (count + 1) / 2;
    totals = nest.local("totals", vectors(), shuffled(first, second, evens) + shuffled(first, second, odds));
  }
  return totals;
}

}  // namespace tilesmith
