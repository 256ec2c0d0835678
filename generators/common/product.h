// A matrix product over operands that are given as formulas. It is the mathematics that CPU and GPU schedules
// share.
#pragma once

#include "generators/common/result.h"

namespace tilesmith {

// The way through an operand along which its elements are adjacent in memory.
enum class Grain : uint8_t { across_depth, along_depth, scattered };

inline const Var product_round("product_round");

// An element's coordinates. One of `index` (its row or column) and `depth` may vary with the lane.
struct Site {
  Expr index;
  Expr depth;
  Expr item;
  Expr valid;     // False past the operand's edge, where a read must not fault.
  int lanes = 0;  // Packing says how many there are.
  Expr round = product_round;
};

struct Factor {
  std::function<Expr(const Site&)> read;
  bool is_packed = false;  // If not, the CPU's register tile reads it in place.
  bool is_stored = true;   // It has a grain, and its addresses can be prefetched.
  Grain grain = Grain::across_depth;
  int lanes = 0;  // For a left operand with its grain along the depth: how much of it one read takes.
  // A read combines this many stored elements. If it is more than one load, `source` gives each.
  int sources = 1;
  std::function<Expr(const Site&, const Expr& which)> source;

  [[nodiscard]] Expr stored(const Site& site, const Expr& which) const {
    return source ? source(site, which) : read(site);
  }
};

// Each cell's sum is that of left * right over the depth.
struct Product {
  Expr rows, columns, depth, batch;
  Factor left, right;
  Result result;
  // On the CPU, an item may have fewer terms than `depth`. And a task may compute several products in turn,
  // whose factors and result depend on the round.
  std::function<Expr(const Expr& item)> own_depth;
  int rounds = 1;
  // The columns and the terms come in runs of this many, and a read is cheap only if its place in the run is
  // constant.
  int parts = 1;
};

// The transposed product, with the same result.
inline Product swapped(Product product, bool is_result_transposed) {
  std::swap(product.rows, product.columns);
  std::swap(product.left, product.right);
  Result& result = product.result;
  const auto turned = [](const Cell& cell) { return Cell{cell.column, cell.row, cell.item}; };
  result.at = [=, at = result.at](const Cell& cell) { return at(turned(cell)); };
  if (result.bias) result.bias = [=, bias = result.bias](const Cell& cell) { return bias(turned(cell)); };
  result.is_transposed = is_result_transposed;
  return product;
}

struct ProductSize {
  double rows, columns, depth;
  double batch = 1;
};

}  // namespace tilesmith
