#include "generators/common/register_tile.h"

#include <bit>

namespace tilesmith {

using namespace Halide;

namespace {

const Var step("depth_step");
const Var substep("depth_substep");

// One size that a tile takes along an axis, and where it does.
struct Variant {
  int units;
  Expr applies;
};

// A tile has `most` units of `unit` elements, and fewer at the edge. Each size gets its own inner loop.
std::vector<Variant> variants(const TileEdge& edge, int most, int unit) {
  const Expr left = edge.extent - edge.first;
  const Variant whole{most, left > (most - 1) * unit};
  if (const auto units = known(ceil_div(edge.extent, unit))) {
    if (*units <= most || *units % most == 0) return {{std::min(*units, most), Internal::const_true()}};
    return {whole, {*units % most, !whole.applies}};
  }
  std::vector<Variant> all{whole};
  for (int units = 1; units < most; ++units) all.push_back({units, (left + unit - 1) / unit == units});
  return all;
}

// Gives each variant its own copy of `loops`, in which the result is its units. An unrolled loop of which one
// iteration runs does this far faster than a stage for each, whose bounds Halide would merge in exponential
// time.
Expr branch(const std::string& name, const std::vector<Variant>& variants, Loops& loops) {
  if (variants.size() == 1) return variants[0].units;
  const Var choice(name);
  std::vector<Expr> units;
  std::vector<Expr> applies;
  for (const Variant& variant : variants) {
    units.emplace_back(variant.units);
    applies.push_back(variant.applies);
  }
  loops.loops.push_back({choice, static_cast<int>(variants.size()), Run::unrolled});
  loops.conditions.push_back(mux(choice, applies));
  return mux(choice, units);
}

std::vector<Loop> tile_loops(int rows, int vectors, int lanes) {
  return {{lane, lanes, Run::vectorized}, {vec, vectors, Run::unrolled}, {row, rows, Run::unrolled}};
}

}  // namespace

void store_tile(const Nest& nest, const TileSum& sum) {
  const TileShape& shape = sum.shape;
  const std::vector<Variant> heights = variants(sum.rows, shape.rows, 1);
  const std::vector<Variant> widths = variants(sum.columns, shape.vectors, shape.lanes);
  Loops tile{tile_loops(heights[0].units, widths[0].units, shape.lanes)};

  const Array sums = nest.local("sums", tile.loops, 0.0F);
  const Expr total = sums({lane, vec, row});
  Expr fetching = total;
  for (const Prefetch& prefetch : sum.prefetches) fetching = prefetching(fetching, prefetch);
  const Expr so_far = select(row == 0 && vec == 0, fetching, total);
  Loops depth = sum.depth;
  const Expr term = sum.first_term.defined()
                        ? select(branch("is_first", {{0, !sum.is_first}, {1, sum.is_first}}, depth) == 1,
                                 sum.first_term, sum.term)
                        : sum.term;
  const std::vector<Expr> within{vec < branch("width", widths, depth), row < branch("height", heights, depth)};
  Nest(sums, depth).store({tile.loops, within}, {lane, vec, row}, so_far + term);

  if (heights.size() > 1) tile.conditions.push_back(sum.rows.first + row < sum.rows.extent);
  const Expr column = sum.columns.first + column_in(shape);
  if (known(sum.columns.extent % shape.lanes) != 0) {
    tile.conditions.push_back(column < sum.columns.extent);
  } else if (widths.size() > 1) {
    tile.conditions.push_back(first_lane(column) < sum.columns.extent);
  }
  const Expr adding = branch("adding", {{0, !sum.adds}, {1, sum.adds}}, tile);
  const Expr result =
      sum.next_at.empty() ? total : prefetching(total, {first_lane(nest.target()(sum.next_at))});
  nest.store(tile, sum.at,
             sum.scale * result + select(adding == 1, sum.keep * nest.target()(sum.at), sum.start));
}

std::vector<Prefetch> panel_prefetches(const TileShape& shape, const Expr& strip, const Expr& strips,
                                       int fewest, const Expr& k,
                                       const std::function<Expr(const Expr& column, const Expr& k)>& element) {
  constexpr int line = 16;
  const int lines = (shape.columns() + line - 1) / line;
  // Strips that share a column take its steps in turn.
  const auto turns = static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp(fewest / lines, 1, 16))));
  std::vector<Prefetch> prefetches;
  for (int i = 0; i * fewest < lines; ++i) {
    prefetches.push_back({element((strip * lines / strips + i) * line, k + strip % turns), k % turns == 0});
  }
  return prefetches;
}

DepthBlocks::DepthBlocks(KernelBuilder& kernel, const Expr& depth, int largest, int multiple)
    : depth(kernel.once(depth)),
      size(kernel.once(min(depth, round_up(ceil_div(depth, ceil_div(depth, largest)), multiple)))),
      count(kernel.once(ceil_div(depth, size))),
      capacity(*known(round_up(known(size).value_or(largest), multiple))) {}

Loops DepthBlocks::loops(int unroll) const {
  return {{{substep, unroll, Run::unrolled}, {step, size / unroll}},
          {known(depth % size) == 0 ? Internal::const_true() : step < here() / unroll}};
}

Expr DepthBlocks::index(int unroll) { return step * unroll + substep; }

}  // namespace tilesmith
