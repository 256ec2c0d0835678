#include "generators/common/blocking.h"

#include <numeric>

namespace tilesmith {
namespace {

constexpr int most_staged = 1 << 17;  // Reals, in a task that would take any number of rows.

const Var task_item("task_item");

// Reading an operand's element from memory takes as long as several multiply-adds.
std::vector<Expr> work_of(const Product& product, const Expr& items) {
  return {product.rows + 4, product.columns + 4, product.depth, items, product.rounds};
}

// Starting a task takes longer than a tiny product, so each takes many, and takes them whole.
Expr count_task_items(KernelBuilder& kernel, const Product& product) {
  if (kernel.most(product.batch) == 1 || kernel.may_share(work_of(product, 1))) return {};
  const Expr threads = kernel.threads_for(work_of(product, product.batch));
  return kernel.once(ceil_div(product.batch, select(threads > 1, 4 * threads, 1)));
}

TaskGrid make_grid(const Blocking& blocks, const Schedule& schedule) {
  const Product& product = blocks.product;
  const TileShape& tile = blocks.tile;
  const int most_strips = blocks.is_staged
                              ? std::max(1, most_staged / (tile.rows * blocks.block_panels * tile.columns()))
                              : max_size;
  const bool takes_many = blocks.task_items.defined();
  // Each task packs its own block of the right operand, so then tasks take as many rows as they can.
  return {blocks.kernel,
          schedule,
          {ceil_div(product.rows, tile.rows), product.right.is_packed ? most_strips : blocks.block_strips},
          {ceil_div(product.columns, tile.columns()), blocks.block_panels},
          takes_many ? blocks.kernel.once(ceil_div(product.batch, blocks.task_items)) : product.batch,
          takes_many ? 1 : blocks.kernel.threads_for(work_of(product, product.batch)),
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

Loops task_loops(const Blocking& blocks) {
  if (!blocks.task_items.defined()) return {{blocks.grid.loop}};
  return {{{task_item, blocks.task_items}, blocks.grid.loop}, {blocks.item < blocks.product.batch}};
}

// Packing takes whole vectors of terms, and no block may end between a number's parts.
int depth_multiple(const KernelBuilder& kernel, const Product& product, int unroll) {
  return std::lcm(product.left.is_packed || product.right.is_packed ? kernel.lanes() : product.parts, unroll);
}

}  // namespace

Blocking::Blocking(KernelBuilder& kernel, const Schedule& schedule, const Product& product)
    : kernel(kernel),
      product(product),
      tile(tile_shape(schedule)),
      unroll(knob_number(schedule, "unroll")),
      has_panels_inside(knob_text(schedule, "order") == "panels_inside"),
      block_strips(std::max(1, knob_number(schedule, "mc") / tile.rows)),
      block_panels(std::max(1, knob_number(schedule, "nc") / tile.columns())),
      depth(kernel, product.depth, knob_number(schedule, "kc"), depth_multiple(kernel, product, unroll)),
      is_staged(needs_staging(product.result, known(depth.count) != 1)),
      task_items(count_task_items(kernel, product)),
      grid(make_grid(*this, schedule)),
      item(task_items.defined() ? sealed(grid.item * task_items) + task_item : grid.item),
      destination(kernel, product.result, is_staged, tile.lanes,
                  {elements_of(grid.rows, tile.rows, product.rows),
                   elements_of(grid.columns, tile.columns(), product.columns), item},
                  make_loops(*this), task_loops(*this)) {
  if (product.own_depth) depth.cut_to(product.own_depth(item));
}

}  // namespace tilesmith
