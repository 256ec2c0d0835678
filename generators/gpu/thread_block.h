// The GPU's counterpart of the register tile: a block of threads, each with a tile of sums in its registers.
//
//   block   one thread block
//   stage   a part of the sum: the threads copy its operands to shared memory, and then each adds its terms
#pragma once

#include "generators/epilogue/result.h"

namespace tilesmith::gpu {

inline const Var block("gpu_block");
inline const Var thread("gpu_thread");
inline const Var stage("gpu_stage");
inline const Var column("column");  // With `row`, within a thread's tile.

struct BlockShape {
  int threads;
  int rows, columns;  // Of each thread's tile.
  bool is_staged;     // If not, threads read their operands from global memory.
};

// One axis of the box that a block reads in a stage.
struct BoxAxis {
  int extent;
  int rank;  // Its place in the source's memory order, from 0 for adjacent elements.
  int padding = 0;
};

using Lookup = std::function<Expr(const std::vector<Expr>&)>;

class ThreadBlock {
 public:
  ThreadBlock(const Array& out, const BlockShape& shape, const Expr& blocks, const Expr& stages);

  // A lookup of `source` within `box`, through shared memory if the block is staged.
  [[nodiscard]] Lookup operand(const std::string& name, const std::vector<BoxAxis>& box,
                               const Lookup& source) const;
  // The sum of `term` over `depth` in every stage, for each row and column.
  [[nodiscard]] Expr sum(const std::vector<Loop>& depth, const Expr& term) const;
  void store(const Result& result, const std::vector<Expr>& conditions, const Cell& cell,
             const Expr& sum) const;

 private:
  [[nodiscard]] std::vector<Loop> tile_loops(const std::vector<Loop>& depth = {}) const;

  BlockShape shape_;
  Nest blocks_;
  Array sums_;
  Nest stages_;
};

// A launch without a sum: one thread for each `element` from 0 to `count`.
inline const Expr element = block * 256 + thread;
Loops element_loops(const Expr& count);
void store_elements(const Array& target, const Expr& count, const std::vector<Expr>& at, const Expr& value,
                    const Loops& branches = {});

// What the estimate knows of a launch. Shared and global count one block's floats in one stage.
struct Launch {
  BlockShape shape;
  double blocks, stages, steps_per_stage, unroll, shared, global;
};

// Rough cycles on a large GPU. Nothing if the block does not fit one.
std::optional<double> launch_cycles(const Launch& launch);

inline constexpr double launch_overhead_cycles = 4000;
inline constexpr double multiply_adds_per_cycle = 100 * 128;

}  // namespace tilesmith::gpu
