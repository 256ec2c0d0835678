#include "generators/gpu/tiled_product.h"

#include "generators/cost/tile_shape.h"

namespace tilesmith::gpu {
namespace {

// Keeps rows of shared memory aligned for vector loads, and moves each to other banks than the last.
constexpr int row_padding = 4;

}  // namespace

BlockShape shape_of(const Tiling& tiling) {
  return {tiling.items * tiling.threads_down * tiling.threads_across, tiling.rows, tiling.columns,
          tiling.is_staged};
}

std::vector<Knob> thread_knobs(const std::vector<std::string>& tiles) {
  return {{"tile", tiles, true}, numeric_knob("unroll", {1, 2, 4, 8}), {"staging", {"shared", "none"}}};
}

std::vector<Knob> tiling_knobs(const ProductSize& size) {
  std::vector<Knob> knobs = thread_knobs({"1x1", "2x2", "4x1", "1x4", "4x2", "4x4", "8x4", "4x8", "8x8"});
  knobs.push_back({"block", {"16x16", "8x16", "16x8", "8x8", "4x32", "8x32", "32x4", "4x8"}, true});
  knobs.push_back(block_knob("kc", {4, 8, 16, 32, 64}, static_cast<int64_t>(size.depth)));
  return knobs;
}

Tiling tiling_of(const Schedule& schedule) {
  const auto [down, across] = knob_pair(schedule, "block");
  const auto [rows, columns] = knob_pair(schedule, "tile");
  return {1,
          down,
          across,
          rows,
          columns,
          knob_number(schedule, "kc"),
          knob_number(schedule, "unroll"),
          is_staged(schedule)};
}

std::optional<double> tiled_product_cycles(const Tiling& tiling, const ProductSize& size) {
  if (tiling.depth % tiling.unroll != 0) return std::nullopt;
  const double height = tiling.threads_down * tiling.rows;
  const double width = tiling.threads_across * tiling.columns;
  const double terms = tiling.items * tiling.depth;
  return launch_cycles({.shape = shape_of(tiling),
                        .blocks = blocks_of(size.rows, height) * blocks_of(size.columns, width) *
                                  blocks_of(size.batch, tiling.items),
                        .stages = blocks_of(size.depth, tiling.depth),
                        .steps_per_stage = 1.0 * tiling.depth,
                        .unroll = 1.0 * tiling.unroll,
                        .shared = terms * (height + width + 2 * row_padding),
                        .global = terms * (height + width)});
}

void generate_tiled_product(const Tiling& tiling, const Product& product) {
  const int height = tiling.threads_down * tiling.rows;
  const int width = tiling.threads_across * tiling.columns;
  const Expr blocks_down = ceil_div(product.rows, height);
  const Expr blocks_across = ceil_div(product.columns, width);
  const Expr first_column = block % blocks_across * width;
  const Expr first_row = block / blocks_across % blocks_down * height;
  const Expr first_item = block / (blocks_across * blocks_down) * tiling.items;
  const ThreadBlock threads(product.result.out, shape_of(tiling),
                            blocks_across * blocks_down * ceil_div(product.batch, tiling.items),
                            ceil_div(product.depth, tiling.depth));

  // (index, term, item), within the block and the stage.
  const auto operand = [&](const std::string& name, const Factor& factor, const Expr& first, int size,
                           const Expr& extent) {
    const int depth_rank = factor.contiguous == Contiguous::depth ? 0 : 1;
    const auto read = [=](const std::vector<Expr>& at) {
      Site site{first + at[0], stage * tiling.depth + at[1], first_item + at[2]};
      site.valid = below(site.index, extent, size) && below(site.depth, product.depth, tiling.depth) &&
                   below(site.item, product.batch, tiling.items);
      return factor.read(site);
    };
    return threads.operand(
        name, {{size, 1 - depth_rank, row_padding}, {tiling.depth, depth_rank}, {tiling.items, 2}}, read);
  };
  const Lookup left = operand("left", product.left, first_row, height, product.rows);
  const Lookup right = operand("right", product.right, first_column, width, product.columns);

  // Adjacent threads take adjacent runs of columns, so that their reads of shared memory do not collide.
  const int run = tiling.columns % 4 == 0 ? 4 : 1;
  const Expr x = (column / run * tiling.threads_across + thread % tiling.threads_across) * run + column % run;
  const Expr y = thread / tiling.threads_across % tiling.threads_down * tiling.rows + row;
  const Expr item = thread / (tiling.threads_across * tiling.threads_down);
  const Var step("step");
  const Var substep("substep");
  const Expr k = step * tiling.unroll + substep;
  const Expr total =
      threads.sum({{substep, tiling.unroll, Run::unrolled}, {step, tiling.depth / tiling.unroll}},
                  left({y, k, item}) * right({x, k, item}));

  const Cell cell{first_row + y, first_column + x, first_item + item};
  threads.store(product.result,
                {below(cell.row, product.rows, height), below(cell.column, product.columns, width),
                 below(cell.item, product.batch, tiling.items)},
                cell, total);
}

}  // namespace tilesmith::gpu
