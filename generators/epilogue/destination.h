// How a CPU task's sums reach the output.
//
// Where it can, a stage stores them there itself, with their epilogue. Otherwise they gather a block at a time
// in the workspace, and a second stage transposes them and applies the epilogue while they are in cache.
#pragma once

#include "generators/epilogue/result.h"
#include "generators/loops/task_grid.h"

namespace tilesmith {

// A part of the result. Its rows may come in several lines, which start `line_step` rows apart.
struct ResultBlock {
  Share rows, columns;
  Expr item;
  Share lines{0, 1, 1};
  Expr line_step = 0;
};

// A place in a block, counted from its corner.
struct Offset {
  Expr row, column;
  Expr line = 0;
};

// `is_revisited`: each sum is stored in parts. A 16-bit output would round each, and the first would destroy a
// residual that is the output.
bool needs_staging(const Result& result, bool is_revisited);

class Destination {
 public:
  // `blocks` are the loops over blocks, and `within` those over one. Columns come in vectors of `lanes`.
  Destination(KernelBuilder& kernel, const Result& result, bool is_staged, int lanes, const ResultBlock& block,
              const Loops& within, const Loops& blocks);

  [[nodiscard]] const Nest& nest() const { return nest_; }
  [[nodiscard]] std::vector<Expr> at(const Offset& offset) const;

  // Defines the result with whole sums, over `inner` within the nest.
  void store(Loops inner, const Offset& offset, const Expr& sum) const;
  // For a stage that stores by itself: into the nest's target, and then, if that is staged, flush().
  [[nodiscard]] bool is_staged() const { return is_staged_; }
  [[nodiscard]] const Result& result() const { return result_; }
  [[nodiscard]] Cell cell(const Offset& offset) const;
  void flush() const;

 private:
  [[nodiscard]] Array turned_square() const;

  KernelBuilder& kernel_;
  Result result_;
  bool is_staged_;
  int lanes_;
  ResultBlock block_;
  bool is_turned_;
  Nest blocks_;
  Nest nest_;
};

}  // namespace tilesmith
