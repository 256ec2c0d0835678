#include "generators/matmul/register_tile.h"

namespace tilesmith {

using namespace Halide;

namespace {

std::vector<Loop> tile_loops(int rows, int vectors, int lanes) {
  return {{lane, lanes, Run::vectorized}, {vec, vectors, Run::unrolled}, {row, rows, Run::unrolled}};
}

// `before` is the target's value.
Expr scaled(const MicroKernel& sum, const Expr& total, const Expr& before, Loops& loops) {
  const Expr corrected = sum.corrected ? sum.corrected(total) : total;
  const Scalar& scale = sum.scale;
  const Scalar& keep = sum.keep;
  if (scale.imaginary.defined() || keep.imaginary.defined()) {
    const Expr is_real = branch("is_real", scale.is_real() && keep.is_real(), loops);
    return select(is_real, scale.real * corrected, scale.times(corrected)) +
           only_if(branch("adding", sum.adds, loops), select(is_real, keep.real * before, keep.times(before)));
  }
  const Expr is_plain = branch("is_plain", sum.is_short ? scale.real == 1 : truth(false), loops);
  return select(is_plain, corrected, scale.times(corrected)) +
         only_if(branch("adding", sum.adds, loops), keep.times(before));
}

}  // namespace

std::vector<Case> variants(const TileEdge& edge, int most, int unit) {
  const Expr left = edge.extent - edge.first;
  const Case whole{most, left > (most - 1) * unit};
  if (const auto units = known(ceil_div(edge.extent, unit))) {
    if (*units <= most || *units % most == 0) return {{std::min(*units, most), truth(true)}};
    return {whole, {*units % most, !whole.applies}};
  }
  std::vector<Case> all{whole};
  for (int units = 1; units < most; ++units) all.push_back({units, (left + unit - 1) / unit == units});
  return all;
}

Expr is_whole_tile(const MicroKernel& sum) {
  return variants(sum.rows, sum.shape.mr, 1)[0].applies &&
         variants(sum.columns, sum.shape.vectors, sum.shape.lanes)[0].applies;
}

Array accumulate(const Nest& nest, const MicroKernel& sum) {
  const TileShape& shape = sum.shape;
  const std::vector<Case> heights = variants(sum.rows, shape.mr, 1);
  const std::vector<Case> widths = variants(sum.columns, shape.vectors, shape.lanes);
  const std::vector<Loop> loops = tile_loops(heights[0].value, widths[0].value, shape.lanes);

  const auto once_a_tile = [](const Expr& value, const std::vector<Prefetch>& prefetches) {
    return prefetches.empty() ? value : select(row == 0 && vec == 0, prefetching(value, prefetches), value);
  };
  const int rows = heights[0].value;
  Array accumulators = nest.local("accumulators", tile_loops(rows * sum.chains, widths[0].value, shape.lanes),
                                  once_a_tile(zero_like(sum.term), sum.prefetches_at_start));
  const auto add = [&](MicroKernel::Rest terms, const Expr& own_row, bool skips_edges) {
    Loops& depth = terms.depth;
    const auto branch_on = [&](const char* name, const std::vector<Case>& cases) {
      if (skips_edges) depth.conditions.push_back(cases[0].applies);
      return skips_edges ? cases[0].value : branch(name, cases, depth);
    };
    if (terms.special_term.defined())
      terms.term = select(branch("is_special", sum.is_special, depth), terms.special_term, terms.term);
    const Expr width = branch_on("width", widths);
    const Expr height = branch_on("height", heights);
    // A whole tile would otherwise jump past each of the others in turn.
    if (!skips_edges && heights.size() * widths.size() > 4) {
      const Expr is_whole = branch("is_whole", is_whole_tile(sum), depth);
      depth.conditions.push_back(is_whole == (width == widths[0].value && height == heights[0].value));
    }
    const std::vector<Expr> within{vec < width, row < height};
    Nest(accumulators, depth)
        .store({loops, within}, {lane, vec, own_row},
               once_a_tile(accumulators({lane, vec, own_row}), terms.prefetches) +
                   substituted(tile_width, width, terms.term));
  };
  add({.depth = sum.depth, .term = sum.term, .special_term = sum.special_term, .prefetches = sum.prefetches},
      sum.chains == 1 ? row : sum.chain * rows + row, sum.has_only_rest_at_edges);
  if (sum.rest) add(*sum.rest, row, false);
  if (sum.chains > 1) {
    Expr total = accumulators({lane, vec, row});
    for (int chain = 1; chain < sum.chains; ++chain) total += accumulators({lane, vec, chain * rows + row});
    Nest(accumulators, {}).store({loops}, {lane, vec, row}, total);
  }
  return accumulators;
}

void store_tile(const Nest& nest, const MicroKernel& sum) {
  const TileShape& shape = sum.shape;
  const std::vector<Case> heights = variants(sum.rows, shape.mr, 1);
  const std::vector<Case> widths = variants(sum.columns, shape.vectors, shape.lanes);
  const Array accumulators = accumulate(nest, sum);
  Loops tile{tile_loops(heights[0].value, widths[0].value, shape.lanes)};
  // A generic kernel's tests of the edges would take as long as the epilogue.
  const Expr is_full =
      branch("is_full",
             sum.after_epilogue && heights.size() > 2
                 ? heights[0].applies && sum.columns.first + widths[0].value * shape.lanes <= sum.columns.extent
                 : truth(false),
             tile);
  if (heights.size() > 1)
    tile.conditions.push_back(is_full || row == 0 || sum.rows.first + row < sum.rows.extent);
  // Each width has its own store, in which only the last vector can need a mask.
  const Expr width = branch("stored_width", widths, tile);
  tile.conditions.insert(tile.conditions.end(), {!is_full || width == widths[0].value, vec < width});
  const Expr is_inside =
      is_full || vec < width - 1 || sum.columns.first + column_in(shape) < sum.columns.extent;
  Loops scaling = tile;
  if (known(sum.columns.extent % shape.lanes) != 0) tile.conditions.push_back(is_inside);
  const Expr total = accumulators({lane, vec, row});
  if (sum.view) {
    const Expr own = scaled(sum, total, load_or_zero(is_inside, (*sum.view)(sum.at)), scaling);
    Nest(accumulators, {}).store(scaling, {lane, vec, row}, own);
  }
  Expr value = prefetching(total, sum.prefetches_at_end);
  if (!sum.view) value = scaled(sum, value, nest.target()(sum.at), tile);
  if (sum.after_epilogue) {
    const Expr is_last = branch("is_last", sum.is_last, tile);
    value = select(is_last, sum.after_epilogue(value, tile), value);
  }
  nest.store(tile + sum.copies, sum.at, value);
}

}  // namespace tilesmith
