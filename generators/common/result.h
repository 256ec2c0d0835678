// Where a matrix of sums goes, and what is done to each on its way.
#pragma once

#include <functional>

#include "generators/common/ending.h"

namespace tilesmith {

struct Cell {
  Expr row, column, item;
};

// out(at(cell)) = ending(the cell's sum + (reads_out ? beta * out(at(cell)) : 0) + bias(cell))
struct Result {
  Array out;
  std::function<std::vector<Expr>(const Cell&)> at;
  std::function<Expr(const Cell&)> bias;
  std::optional<Ending> ending;  // Nothing: there is no bias either.
  bool is_transposed = false;    // The output's adjacent elements lie down a column.
  Expr beta = 0.0F;
  Expr reads_out = Halide::Internal::const_false();

  [[nodiscard]] Expr with_beta(const Expr& sum, const Cell& cell) const {
    return sum + beta * load_or_zero(reads_out, out(at(cell)));
  }
  [[nodiscard]] Expr ended(const Expr& value, const Cell& cell, Loops& loops) const {
    return ending ? (*ending)(value + bias(cell), at(cell), loops) : value;
  }
};

}  // namespace tilesmith
