#include "generators/matmul/blocking.h"

#include <numeric>

namespace tilesmith {
namespace {

constexpr int most_staged = 1 << 17;  // Reals, in a task that would take any number of rows.

// Reading an operand's element from memory takes as long as several multiply-adds.
std::vector<Expr> work_of(const Product& product, const Expr& items) {
  return {product.rows + 4, product.columns + 4, product.depth, items, product.rounds};
}

// An item that one thread can take whole needs no grid of its own.
std::optional<ItemRuns> runs_of_small_items(KernelBuilder& kernel, const Product& product) {
  if (kernel.most(product.batch) == 1 || kernel.may_share(work_of(product, 1))) return std::nullopt;
  return ItemRuns(kernel, product.batch, kernel.threads_for(work_of(product, product.batch)));
}

TaskGrid make_grid(const Blocking& blocks, const Schedule& schedule) {
  const Product& product = blocks.product;
  const TileShape& tile = blocks.tile;
  const int most_strips =
      blocks.is_staged ? std::max(1, most_staged / (tile.mr * blocks.block_panels * tile.nr())) : max_size;
  // Each task packs its own block of the right operand, so then tasks take as many rows as they can.
  return {blocks.kernel,
          knob_text(schedule, "split"),
          {ceil_div(product.rows, tile.mr), product.right.is_packed ? most_strips : blocks.block_strips},
          {ceil_div(product.columns, tile.nr()), blocks.block_panels},
          blocks.runs ? blocks.runs->count : product.batch,
          blocks.runs ? 1 : blocks.kernel.threads_for(work_of(product, product.batch)),
          product.rows > product.columns};
}

Loops make_loops(const Blocking& blocks) {
  const TaskGrid& grid = blocks.grid;
  KernelBuilder& kernel = blocks.kernel;
  Loops outer{{{panel, grid.columns.most},
               {strip, min(blocks.block_strips, grid.rows.most)},
               {row_block, kernel.once(ceil_div(grid.rows.most, blocks.block_strips))},
               {DepthBlocks::block, blocks.depth.count}},
              {blocks.strips_left() > 0, strip < blocks.strips_left(), panel < grid.columns.count}};
  if (blocks.product.rounds > 1) outer.loops.push_back({product_round, blocks.product.rounds});
  if (!blocks.has_panels_inside) std::swap(outer.loops[0], outer.loops[1]);
  return outer;
}

// Packing takes whole vectors of terms, and no block may end between a number's components.
int depth_multiple(const KernelBuilder& kernel, const Product& product, int unroll) {
  return std::lcm(product.left.is_packed || product.right.is_packed ? kernel.lanes() : product.components,
                  unroll);
}

}  // namespace

Blocking::Blocking(KernelBuilder& kernel, const Schedule& schedule, const Product& product)
    : kernel(kernel),
      product(product),
      tile(tile_shape(schedule)),
      unroll(knob_number(schedule, "unroll")),
      has_panels_inside(knob_text(schedule, "order") == "panels_inside"),
      block_strips(std::max(1, knob_number(schedule, "mc") / tile.mr)),
      block_panels(std::max(1, knob_number(schedule, "nc") / tile.nr())),
      depth(kernel, product.depth, knob_number(schedule, "kc"), depth_multiple(kernel, product, unroll)),
      is_staged(needs_staging(product.result, known(depth.count) != 1)),
      runs(runs_of_small_items(kernel, product)),
      grid(make_grid(*this, schedule)),
      item(runs ? runs->item(grid.item) : grid.item),
      destination(kernel, product.result, is_staged, tile.lanes,
                  {elements_of(grid.rows, tile.mr, product.rows),
                   elements_of(grid.columns, tile.nr(), product.columns), item},
                  make_loops(*this), (runs ? runs->loops(grid.item) : Loops{}) + Loops{{grid.loop}}) {
  if (product.own_depth) depth.cut_to(product.own_depth(item));
}

}  // namespace tilesmith
