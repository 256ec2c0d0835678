#include "generators/matmul/paired_product.h"

#include "generators/loops/fold.h"
#include "generators/matmul/packing.h"
#include "generators/matmul/paired_sums.h"

namespace tilesmith {
namespace {

const Var group("folded_group");
const Var member("folded_member");
const Var step("folded_step");

// One operand's block: groups of `width` rows or columns, which are strips or panels.
class Side {
 public:
  static Side left(const Blocking& blocks) {
    return {blocks,
            row_block,
            blocks.first_block_row(),
            blocks.product.rows,
            blocks.rows_here(),
            blocks.block_strips,
            blocks.tile.mr,
            {1, 1, strip_lanes(blocks.tile)}};
  }
  static Side right(const Blocking& blocks) {
    const Share own = elements_of(blocks.grid.columns, blocks.tile.nr(), blocks.product.columns);
    return {blocks,    DepthBlocks::block,       own.first,        blocks.product.columns,
            own.count, blocks.grid.columns.most, blocks.tile.nr(), blocks.tile};
  }

  // (index, 0) is a magnitude, and (index, 1) its inverse.
  [[nodiscard]] Array magnitudes(const Factor& factor, int lanes_along) const {
    Array values = array("magnitudes", 2);
    const Var which("which");
    const auto both = [&](const Expr& largest) {
      return select(which == 0, magnitude_of(largest), inverse_of(magnitude_of(largest)));
    };
    const Loop each{which, 2, Run::unrolled};
    if (factor.contiguous == Contiguous::depth) {
      const Expr value = factor.read(blocks.site_along(first + member, step * lanes_along + lane, lanes_along));
      const Nest nest = members(values);
      const Expr largest =
          folded(nest, {{lane, lanes_along, Run::vectorized}}, steps(lanes_along), abs(value), Fold::largest);
      nest.store({{each}}, {member, which}, both(folded_lanes(nest, lanes_along, largest, Fold::largest)));
    } else {
      // A vector that is wholly past the edge reads the group's first.
      const Expr offset = only_if(below(first + first_lane(index()), extent, width), vec * across.lanes);
      const Expr x = first + group * width + offset + lane;
      const Expr valid = width % across.lanes == 0 ? below(x, extent, across.lanes) : x < extent;
      const Nest nest = groups(values);
      const Expr largest = folded(nest, vectors(), steps(1),
                                  abs(factor.read(blocks.site(x, step, valid, across.lanes))), Fold::largest);
      nest.store(Loops{vectors()} + Loops{{each}}, {index(), which}, both(largest));
    }
    return values;
  }

  [[nodiscard]] Factor divided(Factor factor, const Array& magnitudes) const {
    factor.read = [read = factor.read, magnitudes, start = first](const Site& site) {
      return read(site) * magnitudes({site.index - start, 1});
    };
    return factor;
  }

  [[nodiscard]] Array excess(const PackedBlock& packed, bool is_along_depth) const {
    Array values = array("excess", 1);
    if (is_along_depth) {
      const int lanes = blocks.kernel.lanes();
      const Expr k = step * lanes + lane;
      const Expr terms = only_if(known(blocks.depth.depth % lanes) == 0 ? truth(true) : k < blocks.depth.here(),
                                 packed(0, member, k));
      const Nest nest = members(values);
      nest.store({}, {member, 0}, excess_along(nest, lanes, steps(lanes), terms));
    } else {
      const Nest nest = groups(values);
      const Expr pair =
          packed(group, column_in(across), 2 * step) * packed(group, column_in(across), 2 * step + 1);
      nest.store({vectors()}, {index(), 0}, folded(nest, vectors(), steps(2), pair, Fold::sum));
    }
    return values;
  }

  const Blocking& blocks;
  Var level;
  Expr first, extent, count, most_groups;
  int width;
  TileShape across;  // The vectors that span a group.

 private:
  [[nodiscard]] Array array(const std::string& name, int kinds) const {
    return blocks.kernel.task_scratch(name, {round_up(most_groups * width + across.lanes, cache_line), kinds},
                                      blocks.nest(), level);
  }
  [[nodiscard]] Nest members(const Array& values) const {
    return {values, {{{member, most_groups * width}}, {member < count}}};
  }
  [[nodiscard]] Nest groups(const Array& values) const {
    return {values, {{{group, most_groups}}, {group * width < count}}};
  }
  [[nodiscard]] Expr index() const { return group * width + column_in(across); }
  [[nodiscard]] std::vector<Loop> vectors() const {
    return {{lane, across.lanes, Run::vectorized}, {vec, across.vectors, Run::unrolled}};
  }
  [[nodiscard]] Loops steps(int terms) const {
    return {{{step, ceil_div(blocks.depth.size, terms)}}, {step * terms < blocks.depth.here()}};
  }
};

// The left operand is read twice, so a formula that takes long is evaluated once beforehand.
Factor quick_left(const Blocking& blocks) {
  Factor left = blocks.product.left;
  if (left.is_stored && left.sources == 1) return left;
  left.read = [&blocks, copy = pack_left(blocks, left),
               is_along = left.contiguous == Contiguous::depth](const Site& site) {
    const Expr y = site.index - blocks.first_block_row();
    const Expr k = site.depth - blocks.depth.first();
    return is_along ? copy(0, y, k) : copy(first_lane(y) / blocks.tile.mr, lane, k);
  };
  return left;
}

}  // namespace

void multiply_in_pairs(const Blocking& blocks, const Schedule& schedule, MicroKernel& sum) {
  const Product& product = blocks.product;
  const TileShape& tile = blocks.tile;
  const Side left = Side::left(blocks);
  const Factor rows = quick_left(blocks);
  const Array row_magnitudes = left.magnitudes(rows, rows.lanes);
  const PackedBlock strips = pack_left(blocks, left.divided(rows, row_magnitudes));
  const Expr y = strip * tile.mr + row;

  const Side right = Side::right(blocks);
  const Array column_magnitudes = right.magnitudes(product.right, tile.lanes);
  const PackedBlock panels = pack_right(blocks, right.divided(product.right, column_magnitudes));
  const Expr x = blocks.offset().column;

  pair_up(blocks.kernel, schedule, sum,
          {[&](const Expr& k) { return strips(strip, row, k); }, row_magnitudes({y, 0}),
           left.excess(strips, product.left.contiguous == Contiguous::depth)({y, 0})},
          {[&](const Expr& k) { return panels(panel, column_in(tile), k); }, column_magnitudes({x, 0}),
           right.excess(panels, false)({x, 0})});
}

}  // namespace tilesmith
