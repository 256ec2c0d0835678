// Where a matrix of sums goes, and what is done to each on its way.
#pragma once

#include <functional>

#include "generators/epilogue/epilogue.h"

namespace tilesmith {

struct Cell {
  Expr row, column, item;
};

// out(at(cell)) = epilogue(alpha * the cell's sum + (reads_out ? beta * out(at(cell)) : 0) + bias(cell))
struct Result {
  Array out;
  // The same memory as an input, which a stage before the store may prefetch.
  std::optional<Array> out_address;
  std::function<Array()> view;  // If given, it declares one that such a stage may read.
  std::function<std::vector<Expr>(const Cell&)> at;
  std::function<Expr(const Cell&)> bias;
  std::optional<Epilogue> epilogue;  // Nothing: there is no bias either.
  bool is_transposed = false;        // The output's adjacent elements lie down a column.
  Scalar alpha;
  Scalar beta{0.0F};
  Expr reads_out = truth(false);
  // If given, a cell's sum goes to several places, and the members above depend on these loops. It takes a
  // register tile, and nothing staged.
  std::function<Loops(const Cell&)> copies;
  // If given, it multiplies each sum. Then sums must be stored whole, and not by a register tile.
  std::function<Expr(const Cell&)> factor;

  [[nodiscard]] Expr scaled(const Expr& sum, const Cell& cell) const {
    return alpha.times(factor ? sum * factor(cell) : sum) +
           only_if(reads_out, beta.times(load_or_zero(reads_out, out(at(cell)))));
  }
  [[nodiscard]] Expr after_epilogue(const Expr& value, const Cell& cell, Loops& loops,
                                    const Expr& is_rare = truth(false)) const {
    return epilogue ? (*epilogue)(value + bias(cell), at(cell), loops, is_rare) : value;
  }
  [[nodiscard]] Expr finished(const Expr& sum, const Cell& cell, Loops& loops,
                              const Expr& is_rare = truth(false)) const {
    return after_epilogue(scaled(sum, cell), cell, loops, is_rare);
  }
};

}  // namespace tilesmith
