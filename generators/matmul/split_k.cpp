#include "generators/matmul/split_k.h"

#include "generators/cost/tile_shape.h"
#include "generators/epilogue/destination.h"
#include "generators/loops/fold.h"

namespace tilesmith {
namespace {

constexpr double most_partial_sums = 1 << 20;

Factor part_of(Factor factor, int parts, const Expr& terms) {
  const auto in_whole = [=](Site site) {
    site.depth += site.item % parts * terms;
    site.item /= parts;
    return site;
  };
  factor.source = [=, whole = factor](const Site& site, const Expr& which) {
    return whole.stored(in_whole(site), which);
  };
  factor.read = [=, read = factor.read](const Site& site) { return read(in_whole(site)); };
  return factor;
}

void add_parts(KernelBuilder& kernel, const Product& product, int parts, const Array& partial) {
  constexpr int block_rows = 64;
  constexpr int block_vectors = 32;
  const int lanes = kernel.lanes();
  const TaskGrid grid(kernel, "longer", {product.rows, block_rows},
                      {ceil_div(product.columns, lanes), block_vectors}, product.batch,
                      kernel.threads_for({product.rows, product.columns, product.batch, 8 * parts}),
                      truth(true));
  const Share columns = elements_of(grid.columns, lanes, product.columns);
  const Destination destination(kernel, product.result, needs_staging(product.result, false), lanes,
                                {grid.rows, columns, grid.item},
                                {{{panel, grid.columns.most}, {strip, grid.rows.most}},
                                 {panel < grid.columns.count, strip < grid.rows.count}},
                                {{grid.loop}});
  const Var part("part");
  const Expr x = panel * lanes + lane;
  const Loop vector{lane, lanes, Run::vectorized};
  const Expr sum =
      folded(destination.nest(), {vector}, {{{part, parts}}},
             partial({columns.first + x, grid.rows.first + strip, grid.item * parts + part}), Fold::sum);
  destination.store({{vector}, {below(columns.first + x, product.columns, lanes)}}, {strip, x}, sum);
}

}  // namespace

void generate_split_k(KernelBuilder& kernel, const Product& product, int parts, int multiple,
                      const std::function<void(const Product&)>& generate) {
  const Array partial = kernel.shared_scratch(
      "partial", {round_up(product.columns, cache_line), product.rows, product.batch * parts});
  Product split = product;
  split.result = {.out = partial,
                  .at = [](const Cell& cell) { return std::vector{cell.column, cell.row, cell.item}; }};
  if (parts > 1) {
    const Expr terms = split.depth = kernel.once(round_up(ceil_div(product.depth, parts), multiple));
    split.batch = kernel.once(product.batch * parts);
    split.left = part_of(product.left, parts, terms);
    split.right = part_of(product.right, parts, terms);
    split.own_depth = [&](const Expr& item) { return clamp(product.depth - item % parts * terms, 0, terms); };
  }
  generate(split);
  add_parts(kernel, product, parts, partial);
}

Knob parts_knob(const ProductSize& size, int fewest) {
  const double sums = size.batch * size.rows * blocks_of(size.columns, cache_line) * cache_line;
  std::vector<int> counts;
  for (int parts = fewest; parts <= 64; parts *= 2) {
    if (parts == 1 || (parts * sums <= most_partial_sums &&
                       size.depth >= parts * std::max(64.0, std::min(size.rows, size.columns))))
      counts.push_back(parts);
  }
  return numeric_knob("parts", counts);
}

// Threads that share a small result each read most of both operands.
double split_k_slowdown(const Machine& machine, const ProductSize& size, int parts) {
  if (parts == 1) return 1;
  if (machine.threads == 1) return 3;
  const double gain = 1 + 8 * machine.threads / (size.batch * std::max(size.rows, size.columns));
  return (1 + 40 * parts / size.depth) * padding_growth(parts, machine.threads) /
         std::min<double>(gain, machine.threads);
}

}  // namespace tilesmith
