// A matrix product over operands that are given as formulas. It is the mathematics that CPU and GPU schedules
// share.
#pragma once

#include "generators/common/result.h"

namespace tilesmith {

// The way through an operand along which its elements are adjacent in memory.
enum class Grain : uint8_t { across_depth, along_depth, scattered };

// An element's coordinates. One of `index` (its row or column) and `depth` may vary with the lane.
struct Site {
  Expr index;
  Expr depth;
  Expr item;
  Expr valid;  // False past the operand's edge, where a read must not fault.
};

struct Factor {
  std::function<Expr(const Site&)> read;
  bool is_packed = false;  // If not, the CPU's register tile reads it in place.
  bool is_stored = true;   // Each read is one load, whose address can be prefetched.
  Grain grain = Grain::across_depth;
  int lanes = 0;  // For a left operand with its grain along the depth: how much of it one read takes.
};

// Each cell's sum is alpha times that of left * right over the depth.
struct Product {
  Expr rows, columns, depth, batch;
  Factor left, right;
  Result result;
  Expr alpha = 1.0F;
};

struct ProductSize {
  double rows, columns, depth;
  double batch = 1;
};

}  // namespace tilesmith
