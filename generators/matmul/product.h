// A matrix product over operands that are given as formulas. It is the mathematics that CPU and GPU schedules
// share.
#pragma once

#include "generators/epilogue/result.h"

namespace tilesmith {

// The axis of an operand along which its elements are adjacent in memory.
enum class Contiguous : uint8_t { index, depth, neither };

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
  bool is_stored = true;   // It lies in memory, so its addresses can be prefetched.
  Contiguous contiguous = Contiguous::index;
  int lanes = 0;  // For a left operand that is contiguous along the depth: how much of it one read takes.
  int kr = 1;     // A read gives this many terms, in one element. Its site's depth counts such runs.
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
  int components = 1;
};

struct ProductSize {
  double rows, columns, depth;
  double batch = 1;
};

}  // namespace tilesmith
