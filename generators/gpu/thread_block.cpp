#include "generators/gpu/thread_block.h"

#include <algorithm>
#include <cmath>

namespace tilesmith::gpu {

using Halide::MemoryType;

ThreadBlock::ThreadBlock(const Array& out, const BlockShape& shape, const Expr& blocks, const Expr& stages)
    : shape_(shape),
      blocks_(out, {{{block, blocks, Run::gpu_blocks}}}),
      // Halide gives each thread its own copy of a block's array in registers.
      sums_(blocks_.scratch("accumulators", {shape.columns, shape.rows}, block, MemoryType::Register)),
      stages_(sums_, {{{stage, stages}}}) {}

std::vector<Loop> ThreadBlock::tile_loops(const std::vector<Loop>& depth) const {
  std::vector<Loop> loops{{column, shape_.columns, Run::unrolled}, {row, shape_.rows, Run::unrolled}};
  loops.insert(loops.end(), depth.begin(), depth.end());
  loops.push_back({thread, shape_.threads, Run::gpu_threads});
  return loops;
}

Lookup ThreadBlock::operand(const std::string& name, const std::vector<BoxAxis>& box,
                            const Lookup& source) const {
  if (!shape_.is_staged) return source;
  // Adjacent threads copy adjacent elements of the source.
  const Var turn("turn");
  const Expr index = turn * shape_.threads + thread;
  std::vector<Expr> at;
  std::vector<Expr> extents;
  int size = 1;
  for (const BoxAxis& axis : box) {
    int step = 1;
    for (const BoxAxis& other : box) step *= other.rank < axis.rank ? other.extent : 1;
    at.push_back(index / step % axis.extent);
    extents.emplace_back(axis.extent + axis.padding);
    size *= axis.extent;
  }
  const int turns = (size + shape_.threads - 1) / shape_.threads;
  Array shared = stages_.scratch(name, extents, stage, MemoryType::GPUShared);
  Nest(shared,
       {{{turn, turns, turns <= 16 ? Run::unrolled : Run::serial}, {thread, shape_.threads, Run::gpu_threads}},
        {below(index, size, shape_.threads)}})
      .store({}, at, source(at));
  return shared;
}

Expr ThreadBlock::sum(const std::vector<Loop>& depth, const Expr& term) const {
  Nest(sums_, {tile_loops()}).store({}, {column, row}, 0.0F);
  stages_.store({tile_loops(depth)}, {column, row}, sums_({column, row}) + term);
  return sums_({column, row});
}

void ThreadBlock::store(const Result& result, const std::vector<Expr>& conditions, const Cell& cell,
                        const Expr& sum) const {
  Loops branches{{}, conditions};
  const Expr value = result.finished(sum, cell, branches);
  blocks_.store({tile_loops(branches.loops), branches.conditions}, result.at(cell), value);
}

Loops element_loops(const Expr& count) {
  return {{{thread, 256, Run::gpu_threads}, {block, ceil_div(count, 256), Run::gpu_blocks}}, {element < count}};
}

void store_elements(const Array& target, const Expr& count, const std::vector<Expr>& at, const Expr& value,
                    const Loops& branches) {
  Nest(target, element_loops(count)).store(branches, at, value);
}

std::optional<double> launch_cycles(const Launch& launch) {
  const auto [threads, rows, columns, is_staged] = launch.shape;
  constexpr double shared_floats = 48 << 8;
  const double registers = rows * columns + 2 * (rows + columns) + 32;
  // The compiler takes up to 255 registers a thread, and a block has 65536.
  if (threads > 256 || registers > 200 || (is_staged && launch.shared > shared_floats) ||
      launch.blocks > INT32_MAX)
    return std::nullopt;

  const double warps = std::ceil(threads / 32.0);
  const double step = rows * columns + (rows + columns) * (is_staged ? 1 : 6) + 3 / launch.unroll;
  const double issued =
      launch.stages * (launch.steps_per_stage * step + 8 * launch.global / threads) + 8 * rows * columns;
  const double resident = std::min(
      {32.0, 64 / warps, 2048 / (warps * registers), is_staged ? 3 * shared_floats / launch.shared : 32});
  const double blocks_each = std::ceil(launch.blocks * 128 / multiply_adds_per_cycle);
  const double waiting = std::ceil(blocks_each / resident) * (2 * issued + 500 * launch.stages);
  const double moving = launch.blocks * launch.stages * launch.global / 500;
  return launch_overhead_cycles + std::max({blocks_each * warps * issued / 4, waiting, moving});
}

}  // namespace tilesmith::gpu
