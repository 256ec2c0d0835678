#include "generators/matmul/packing.h"

#include "generators/loops/transpose.h"

namespace tilesmith {
namespace {

const Var packed_depth("packed_depth");
const Var packed_index("packed_index");

}  // namespace

Expr column_of_square(const Product& product, const Expr& first, int group) {
  if (known(product.columns % group) == 0) return first + row;
  const int components = product.components;
  return min((first + row) / components, product.columns / components - 1) * components + row % components;
}

PackedBlock pack_left(const Blocking& blocks, const Factor& left) {
  const DepthBlocks& depth = blocks.depth;
  const int rows = blocks.tile.mr;
  if (left.contiguous == Contiguous::depth) {
    const int block_rows = blocks.block_strips * rows;
    const Array block =
        blocks.kernel.task_scratch("left", {odd_lines(depth.capacity), block_rows}, blocks.nest(), row_block);
    const Expr term = packed_depth * left.lanes + lane;
    Nest(block, {{{packed_depth, ceil_div(depth.size, left.lanes)}, {packed_index, block_rows}},
                 {packed_index < blocks.rows_here(), first_lane(term) < depth.here()}})
        .store({{{lane, left.lanes, Run::vectorized}}}, {term, packed_index},
               left.read(blocks.site_along(blocks.first_block_row() + packed_index, term, left.lanes)));
    return
        [=](const Expr& group, const Expr& offset, const Expr& k) { return block({k, group * rows + offset}); };
  }
  // A term's vector may be wider than the strip. The next term's overwrites the rest.
  const int lanes = strip_lanes(blocks.tile);
  const Array block = blocks.kernel.task_scratch(
      "left", {odd_lines(depth.capacity * rows + lanes), blocks.block_strips}, blocks.nest(), row_block);
  const Expr y = blocks.first_block_row() + packed_index * rows + lane;
  Nest(block, {{{packed_index, blocks.block_strips}, {packed_depth, depth.size}},
               {packed_index * rows < blocks.rows_here(), packed_depth < depth.here()}})
      .store({{{lane, lanes, Run::vectorized}}}, {packed_depth * rows + lane, packed_index},
             left.read(blocks.site(y, packed_depth, y < blocks.product.rows, lanes)));
  return
      [=](const Expr& group, const Expr& offset, const Expr& k) { return block({k * rows + offset, group}); };
}

PackedBlock pack_right(const Blocking& blocks, const Factor& right, bool is_filled) {
  const DepthBlocks& depth = blocks.depth;
  const TileShape& tile = blocks.tile;
  const Share& own = blocks.grid.columns;
  const Expr columns = blocks.product.columns;
  const Array block = blocks.kernel.task_scratch("right", {tile.nr(), depth.capacity, own.most}, blocks.nest(),
                                                 DepthBlocks::block);
  const Expr x = blocks.first_block_column() + packed_index * tile.nr() + column_in(tile);
  const Loop panels{packed_index, own.most};
  std::vector<Expr> conditions{packed_index < own.count, below(first_lane(x), columns, tile.nr())};
  if (right.contiguous == Contiguous::depth) {
    const Expr first_term = packed_depth * tile.lanes;
    conditions.push_back(first_term < depth.here());
    const Nest squares(
        block, {{{packed_depth, ceil_div(depth.size, tile.lanes)}, {vec, tile.vectors}, panels}, conditions});
    const Expr column = column_of_square(blocks.product, first_lane(x), tile.lanes);
    squares.store(
        {block_loops(tile.lanes)}, {column_in(tile), first_term + row, packed_index},
        transposed(squares, tile.lanes, right.read(blocks.site_along(column, first_term + lane, tile.lanes))));
  } else if (is_filled) {
    const int components = blocks.product.components;
    const Expr term = packed_depth * components + row;
    conditions.push_back(packed_depth * components < depth.here());
    std::vector<Loop> loops{panels, {packed_depth, depth.size / components}};
    if (right.contiguous == Contiguous::neither) std::swap(loops[0], loops[1]);
    Nest(block, {loops, conditions})
        .store({{{lane, tile.lanes, Run::vectorized},
                 {vec, tile.vectors, Run::unrolled},
                 {row, components, Run::unrolled}}},
               {column_in(tile), term, packed_index},
               right.read(blocks.site(x, term, below(x, columns, tile.lanes), tile.lanes)));
  }
  return [=](const Expr& group, const Expr& offset, const Expr& k) { return block({offset, k, group}); };
}

}  // namespace tilesmith
