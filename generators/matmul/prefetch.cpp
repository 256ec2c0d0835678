#include "generators/matmul/prefetch.h"

#include <bit>

namespace tilesmith {
namespace {

using PanelElement = std::function<Expr(const Expr& column, const Expr& k)>;

int line_of(const Blocking& blocks) { return 64 / blocks.kernel.real().bytes(); }

// The cache lines across a panel.
int lines_of(const Blocking& blocks) { return (blocks.tile.nr() + line_of(blocks) - 1) / line_of(blocks); }

// The strips that read one panel share the prefetch of another. This adds `strip`'s part at the sum's step `k`.
// Nothing is missed if there are as many as `strips`, and at least `fewest`.
void prefetch_panel(const Blocking& blocks, const Expr& strip, const Expr& strips, int fewest, const Expr& k,
                    const PanelElement& element, std::vector<Prefetch>& prefetches) {
  constexpr int most_turns = 16;
  const int lines = lines_of(blocks);
  const int own_lines = (lines + fewest - 1) / fewest;
  // Strips that share a column take its steps in turn.
  const auto least_turns =
      static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp(fewest / lines, 1, most_turns))));
  Expr turns = least_turns;
  for (int more = 2 * least_turns; more <= most_turns; more *= 2)
    turns = select(strips >= more * lines, more, turns);
  turns = blocks.kernel.once(turns);
  const auto turn_of = [&](const Expr& index) { return known(turns) ? index % turns : index & (turns - 1); };
  for (int i = 0; i < own_lines; ++i) {
    prefetches.push_back(
        {element((strip * own_lines + i) % lines * line_of(blocks), k + turn_of(strip / lines)),
         k % least_turns == 0 && turn_of(k) == 0});
  }
}

// For a kernel that does not know its rows. The panels may be a model's weights, which come from memory however
// few the strips are.
void prefetch_panel_for_any_rows(const Blocking& blocks, const Expr& k, const PanelElement& element,
                                 MicroKernel& sum) {
  const Expr whole_strips =
      min(blocks.product.rows / blocks.tile.mr, blocks.grid.rows.most, blocks.block_strips);
  const int fewest = std::min(blocks.block_strips, 2 * lines_of(blocks));
  prefetch_panel(blocks, strip, whole_strips, fewest, k, element, sum.prefetches);
  if (!sum.rest || !sum.has_only_rest_at_edges) return;
  // With fewer still, the partial strip helps. Else it asks for its own panel, which costs less than a branch.
  const Expr shift =
      blocks.kernel.once(only_if(whole_strips == 0 || whole_strips >= fewest, -blocks.tile.nr()));
  for (int line = 0; line < lines_of(blocks); ++line)
    sum.rest->prefetches.push_back({element(line * line_of(blocks) + shift, sum.rest->k)});
}

// A strip's tiles share out `count` runs of memory. This gives the current tile's.
std::vector<Expr> own_runs(const Blocking& blocks, int count) {
  const int panels = known(blocks.grid.columns.most).value_or(blocks.block_panels);
  const int each = (count + panels - 1) / panels;
  std::vector<Expr> runs(each);
  for (int i = 0; i < each; ++i) runs[i] = min(panel * each + i, count - 1);
  return runs;
}

void prefetch_left(const Blocking& blocks, const Expr& k, std::vector<Prefetch>& prefetches) {
  const Factor& left = blocks.product.left;
  const int rows = blocks.tile.mr;
  const bool is_along_depth = left.contiguous == Contiguous::depth;
  const int strips_ahead = left.is_packed ? blocks.block_strips : is_along_depth ? 1 : 2;
  const Expr first = blocks.first_row() + strips_ahead * rows;
  // Along the depth, several steps share a cache line of each row.
  const Expr starts_line = k % (is_along_depth ? line_of(blocks) : 1) == 0;
  const int runs = is_along_depth ? rows : 1;
  if (left.sources == 1 && !(left.is_packed && blocks.has_panels_inside && known(blocks.grid.columns.most))) {
    for (int y = 0; y < runs; ++y)
      prefetches.push_back({left.stored(blocks.site(first + y, k), 0), starts_line && panel == 0});
    return;
  }
  for (const Expr& run : own_runs(blocks, runs * left.sources)) {
    prefetches.push_back({left.stored(blocks.site(first + run % runs, k), run / runs),
                          is_along_depth ? DepthBlocks::substep == 0 : starts_line});
  }
}

void prefetch_right(const Blocking& blocks, const Expr& k, MicroKernel& sum) {
  const Factor& right = blocks.product.right;
  const TileShape& tile = blocks.tile;
  const TaskGrid& grid = blocks.grid;
  const DepthBlocks& depth = blocks.depth;
  const bool takes_next_block =
      right.is_packed || (depth.capacity <= most_terms_fetched_ahead && known(depth.count) != 1);
  const Expr stays_in_block = takes_next_block ? truth(false) : panel + 1 < grid.columns.count;
  const Expr has_more_depth = DepthBlocks::block + 1 < depth.count;
  const Expr has_more_rounds =
      blocks.product.rounds > 1 ? product_round + 1 < blocks.product.rounds : truth(false);
  const Expr same_panel = takes_next_block ? blocks.first_column() : blocks.first_block_column();
  const Expr x = select(stays_in_block, blocks.first_column() + tile.nr(), has_more_depth || has_more_rounds,
                        same_panel, same_panel + grid.columns.count * tile.nr());
  const Expr ahead = select(stays_in_block, 0, has_more_depth, depth.size, -depth.first());
  // The task's strips take the sources in turn.
  const Expr own_strip = row_block * blocks.block_strips + strip;
  const Expr turn = own_strip / right.sources;
  const Expr turns = ceil_div(grid.rows.count, right.sources);
  const auto element = [&](const Expr& column, const Expr& term) {
    Site site = blocks.site(x + column, term + ahead);
    site.round = select(has_more_depth, product_round, has_more_rounds, product_round + 1, 0);
    return right.stored(site, own_strip % right.sources);
  };
  const int line = line_of(blocks);
  const Expr strips = ceil_div(blocks.product.rows, tile.mr * right.sources);
  // Of many, a generic kernel expects a block's worth. Of a few, it relies on the fewest.
  const int usual_strips = std::max(blocks.block_strips, 16);
  const int sure_strips = known(strips).value_or(blocks.kernel.most(strips) < usual_strips
                                                     ? std::max<int64_t>(1, blocks.kernel.least(strips))
                                                     : usual_strips);
  if (right.contiguous == Contiguous::depth) {
    // A line lasts for several steps, each of which takes another column.
    const int skipped =
        line % blocks.unroll == 0 && sure_strips * line >= tile.nr() * blocks.unroll ? blocks.unroll : 1;
    sum.prefetches.push_back({element(turn * tile.nr() / turns + k % line / skipped, k), k % skipped == 0});
  } else if (right.is_packed) {
    prefetch_panel(blocks, turn, sure_strips, sure_strips, k, element, sum.prefetches);
  } else if (known(strips)) {
    const int readers = std::min(blocks.block_strips, sure_strips);
    prefetch_panel(blocks, strip, readers, readers, k, element, sum.prefetches);
  } else {
    prefetch_panel_for_any_rows(blocks, k, element, sum);
  }
}

// Too many lines to ask for at once, so the tiles of a strip fetch the next strip's bit by bit.
void prefetch_copies(const Blocking& blocks, const Loop& copies, const Expr& k,
                     std::vector<Prefetch>& prefetches) {
  const int rows = blocks.tile.mr;
  const Expr pace = blocks.kernel.once(
      ceil_div(blocks.grid.columns.most * blocks.tile.nr() * blocks.unroll, blocks.depth.size));
  for (const Expr& run : own_runs(blocks, rows * known(copies.extent).value())) {
    const Expr y = (row_block * blocks.block_strips + strip + 1) * rows + run % rows;
    const Expr element =
        blocks.product.result.out_address.value()(blocks.destination.at({y, k / blocks.unroll * pace}));
    prefetches.push_back({substituted(copies.var, run / rows, element), DepthBlocks::substep == 0});
  }
}

// The next strip's part of the output, and of the residual.
void prefetch_next_outputs(const Blocking& blocks, std::vector<Prefetch>& prefetches) {
  const Result& result = blocks.product.result;
  if (result.is_transposed) return;
  const Offset offset = blocks.offset();
  const std::vector<Expr> at = result.at(blocks.destination.cell({offset.row + blocks.tile.mr, offset.column}));
  const Expr starts_line = vec * blocks.tile.lanes % line_of(blocks) == 0;
  prefetches.push_back({first_lane(result.out_address.value_or(result.out)(at)), starts_line});
  if (result.epilogue && result.epilogue->may_have_residual())
    prefetches.push_back({first_lane(result.epilogue->residual()(at)), starts_line});
}

// With a prefetch among an unrolled step's multiply-adds, LLVM does all the loads first, and spills them. So
// the prefetches come before, behind a branch.
std::vector<Prefetch> at_first_substep(const Blocking& blocks, const std::vector<Prefetch>& prefetches) {
  const int unroll = blocks.unroll;
  if (unroll == 1 || prefetches.empty()) return prefetches;
  const Expr always = DepthBlocks::step >= blocks.kernel.once(opaque_zero());
  std::vector<Prefetch> moved;
  for (const auto& [element, when] : prefetches) {
    for (int own = 0; own < unroll; ++own) {
      const auto at_own = [&](const Expr& value) { return substituted(DepthBlocks::substep, own, value); };
      const Expr condition = simplified(at_own(when));
      if (is_never(condition)) continue;
      moved.push_back({at_own(element), (known(condition) ? always : condition) && DepthBlocks::substep == 0});
    }
  }
  return moved;
}

}  // namespace

void add_prefetches(const Blocking& blocks, std::string_view knob, MicroKernel& sum) {
  const Expr k = DepthBlocks::index(blocks.unroll);
  if (is_prefetched(knob, "left") && blocks.product.left.is_stored) prefetch_left(blocks, k, sum.prefetches);
  if (is_prefetched(knob, "right") && blocks.product.right.is_stored) prefetch_right(blocks, k, sum);
  const Result& result = blocks.product.result;
  if (is_prefetched(knob, "out") && result.copies && result.out_address) {
    prefetch_copies(blocks, result.copies({0, 0, 0}).loops[0], k, sum.prefetches);
  } else if (is_prefetched(knob, "out")) {
    prefetch_next_outputs(blocks, sum.prefetches_at_end);
  }
  sum.prefetches = at_first_substep(blocks, sum.prefetches);
}

}  // namespace tilesmith
