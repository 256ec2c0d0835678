#include "generators/matmul/blocked_product.h"

#include <numeric>

#include "generators/matmul/interleave.h"
#include "generators/matmul/packing.h"
#include "generators/matmul/paired_product.h"
#include "generators/matmul/prefetch.h"

namespace tilesmith {
namespace {

void multiply_plainly(const Blocking& blocks, bool may_pack_in_passing, MicroKernel& sum) {
  const Product& product = blocks.product;
  const TileShape& tile = blocks.tile;
  const Expr k = DepthBlocks::index(blocks.unroll);
  const Expr x = blocks.first_column() + column_in(tile);
  const Expr left = product.left.is_packed ? pack_left(blocks, product.left)(strip, row, k)
                                           : product.left.read(blocks.site(blocks.first_row() + row, k));
  const Expr in_place = product.right.read(
      blocks.site(x, k, vec < tile_width - 1 || below(x, product.columns, tile.lanes), tile.lanes));
  // The first strip reads the right operand in place, and leaves the packed copy for the others. It doubles the
  // inner loops, of which a generic kernel has too many already.
  const bool packs_in_passing = may_pack_in_passing && product.right.is_packed && product.right.sources == 1 &&
                                product.right.contiguous == Contiguous::index &&
                                blocks.kernel.pattern().is_exact();
  const Expr right = product.right.is_packed
                         ? pack_right(blocks, product.right, !packs_in_passing)(panel, column_in(tile), k)
                         : in_place;
  sum.term = step_product(left, right, tile.kr);
  sum.chains = count_chains(tile, blocks.unroll);
  sum.chain = DepthBlocks::substep % sum.chains;
  if (packs_in_passing) {
    sum.is_special = row_block == 0 && strip == 0;
    sum.special_term = step_product(left, select(row == 0, saving(in_place, in_place, right), right), tile.kr);
  }
}

// The terms that fill no unrolled step.
void add_rest(const Blocking& blocks, MicroKernel& sum) {
  const DepthBlocks& depth = blocks.depth;
  const int unroll = blocks.unroll;
  const int run = std::gcd(unroll, blocks.product.components);
  if (run == unroll || known(depth.depth % unroll) == 0) return;
  sum.has_only_rest_at_edges = !blocks.kernel.pattern().is_exact();
  const Expr steps =
      sealed(only_if(sum.has_only_rest_at_edges ? is_whole_tile(sum) : truth(true), depth.here() / unroll));
  const Var late_run("late_run");
  const Var part("part");
  const std::map<std::string, Expr> places{{DepthBlocks::step.name(), steps},
                                           {DepthBlocks::substep.name(), late_run * run + part}};
  const auto later = [&](const Expr& term) { return term.defined() ? substituted(places, term) : term; };
  sum.rest = {{{{part, run, Run::unrolled}, {late_run, depth.size / run}},
               {late_run < sealed((depth.here() - steps * unroll) / run)}},
              later(sum.term),
              later(sum.special_term),
              later(DepthBlocks::index(unroll))};
}

}  // namespace

std::vector<Knob> blocked_product_knobs(const Machine& machine, const ProductSize& size, bool may_halve) {
  const auto rows = static_cast<int64_t>(size.rows);
  const auto columns = static_cast<int64_t>(size.columns);
  const auto depth = static_cast<int64_t>(size.depth);
  std::vector<Knob> knobs = tile_knobs(machine, rows, columns, depth, may_halve);
  // What is left over has a loop of its own.
  if (depth > 16 && depth % 4 != 0) knobs.back().values.emplace_back("4");
  knobs.push_back(block_knob("kc", {64, 128, 256, 384, 512, 768, 1024}, depth));
  knobs.push_back(block_knob("nc", {64, 128, 192, 256, 384, 512, 1024}, columns + 64));
  knobs.push_back(block_knob("mc", {24, 48, 96, 192, 384}, rows + 14));
  knobs.push_back({"order", {"panels_inside", "strips_inside"}, true});
  knobs.push_back({"prefetch", {"both", "right", "left", "all", "none", "out"}});
  knobs.push_back(split_knob(machine));
  return knobs;
}

double blocked_product_cycles(const Machine& machine, const Schedule& schedule, const ProductSize& size,
                              const PackingCycles& packing) {
  const auto [rows, columns, terms, batch] = size;
  const TileShape tile = tile_shape(schedule);
  const double depth = blocks_of(terms, tile.kr);
  const double depth_blocks = blocks_of(depth, knob_number(schedule, "kc"));
  const double kc = depth / depth_blocks;
  const double column_blocks =
      blocks_of(blocks_of(columns, tile.nr()), std::max(1, knob_number(schedule, "nc") / tile.nr()));
  const double nc = columns / column_blocks;
  const double mc = std::min<double>(rows, knob_number(schedule, "mc"));
  const double row_blocks = blocks_of(rows, mc);
  const double left = rows * depth;
  const double right = depth * columns;

  const double strips = blocks_of(rows, tile.mr);
  const double block = kc * (nc + mc);
  const double reuse = knob_text(schedule, "order") == "panels_inside"
                           ? stall_cycles(machine, right * strips, block)
                           : stall_cycles(machine, right * row_blocks, block) +
                                 stall_cycles(machine, right * strips, kc * tile.nr()) +
                                 stall_cycles(machine, 4 * left * columns / tile.nr(), kc * mc);
  const double right_reads = packing.right > 0 ? 1 : row_blocks;
  // Prefetching hides most of the wait for an operand, and costs a little at each step.
  const std::string& prefetch = knob_text(schedule, "prefetch");
  const auto exposed = [&](std::string_view operand) { return is_prefetched(prefetch, operand) ? 0.4 : 1.0; };
  const double steps = strips * blocks_of(columns, tile.nr()) * depth;
  // A short sum leaves no time to fetch its output.
  const double saved =
      depth <= 64 ? (1 - exposed("out")) * stall_cycles(machine, rows * columns, rows * columns) / 2 : 0;
  return batch *
         (arithmetic_cycles(machine, schedule, rows, columns, depth, depth_blocks) + reuse - saved +
          0.1 * steps * (2 - exposed("left") - exposed("right")) / knob_number(schedule, "unroll") +
          column_blocks * (left * packing.left + (1 + exposed("left")) * stall_cycles(machine, left, left)) +
          right * packing.right * exposed("right") * (1 + 16 / nc) +
          exposed("right") * stall_cycles(machine, right * right_reads, right) +
          stall_cycles(machine, rows * columns * depth_blocks, (packing.right > 0 ? rows : mc) * nc + block));
}

void generate_blocked_product(KernelBuilder& kernel, const Schedule& schedule, const Product& whole) {
  const Product product = interleaved(whole, tile_shape(schedule).kr);
  const Blocking blocks(kernel, schedule, product);
  MicroKernel sum{.shape = blocks.tile,
                  .rows = {blocks.first_row(), product.rows},
                  .columns = {blocks.first_column(), product.columns},
                  .depth = blocks.depth.loops(blocks.unroll),
                  .is_short = known(product.depth).value_or(INT32_MAX) <= 128};
  const std::string& prefetch = knob_text(schedule, "prefetch");
  if (paired_rows(schedule) > 0) {
    multiply_in_pairs(blocks, schedule, sum);
  } else {
    multiply_plainly(blocks, is_prefetched(prefetch, "right"), sum);
    add_rest(blocks, sum);
  }
  add_prefetches(blocks, prefetch, sum);
  store_tile(kernel, blocks.destination, sum, blocks.offset(), DepthBlocks::block, blocks.depth.count);
}

}  // namespace tilesmith
