#include "generators/matmul/strassen.h"

#include <array>

namespace tilesmith {
namespace {

// For each of the seven products, the one or two quadrants that it involves. They are numbered from 1, row by
// row, and negative where they are subtracted.
using Table = std::array<std::array<int, 2>, 7>;
constexpr Table of_left{{{1, 4}, {3, 4}, {1, 0}, {4, 0}, {1, 2}, {3, -1}, {2, -4}}};
constexpr Table of_right{{{1, 4}, {1, 0}, {2, -4}, {3, -1}, {4, 0}, {1, 2}, {3, 4}}};
constexpr Table of_result{{{1, 4}, {3, -4}, {2, 4}, {1, 3}, {2, -1}, {4, 0}, {1, 0}}};

// A table's property, as one bit for each entry.
Expr bit_of(const Table& table, const Expr& entry,
            const std::function<bool(int index, int quadrant)>& property) {
  int bits = 0;
  for (int index = 0; index < 14; ++index)
    bits |= static_cast<int>(property(index, table[index / 2][index % 2])) << index;
  return (Expr(bits) >> Halide::cast<uint32_t>(entry)) & 1;
}

// One of the up to 2^levels blocks that a round involves.
struct Block {
  Block(const Table& table, int levels, const Expr& round, const Expr& which) {
    const auto is_earliest = [&](int index, int quadrant) {
      return std::ranges::none_of(std::span(table).first(index / 2), [&](const auto& pair) {
        return std::abs(pair[0]) == std::abs(quadrant) || std::abs(pair[1]) == std::abs(quadrant);
      });
    };
    Expr present = 1;
    Expr first = 1;
    Expr negative = 0;
    // An absent block lies where a present one does, so that prefetching it costs nothing.
    const auto place = [&](int index, int quadrant) {
      return std::abs(quadrant == 0 ? table[index / 2][0] : quadrant) - 1;
    };
    for (int level = 0, period = 1; level < levels; ++level, period *= 7) {
      const Expr entry = round / period % 7 * 2 + which / (1 << level) % 2;
      down += bit_of(table, entry, [&](int index, int quadrant) { return place(index, quadrant) / 2 == 1; }) *
              (1 << level);
      across += bit_of(table, entry, [&](int index, int quadrant) { return place(index, quadrant) % 2 == 1; }) *
                (1 << level);
      present = present & bit_of(table, entry, [](int, int quadrant) { return quadrant != 0; });
      negative = negative ^ bit_of(table, entry, [](int, int quadrant) { return quadrant < 0; });
      first = first & bit_of(table, entry, is_earliest);
    }
    down = sealed(down);
    across = sealed(across);
    is_present = sealed(present) == 1;
    is_first = sealed(first) == 1;
    sign = Halide::cast<float>(sealed(1 - 2 * negative));
  }

  Expr down = 0, across = 0;
  Expr is_present, sign;
  Expr is_first;  // No earlier round involves it.
};

struct Axis {
  Axis(KernelBuilder& kernel, const Expr& whole, int levels, int multiple)
      : whole(whole),
        size(kernel.once(round_up(ceil_div(whole, 1 << levels), multiple))),
        is_exact(known(whole % (multiple << levels)) == 0) {}

  [[nodiscard]] Expr has(const Expr& index) const { return is_exact ? truth(true) : index < whole; }

  Expr whole, size;
  bool is_exact;
};

// The left operand has its indices down, and the right one across.
Factor summed(const Factor& factor, bool is_left, int levels, const Axis& indices, const Axis& depth) {
  const Table table = is_left ? of_left : of_right;
  const auto moved = [=](Site site, const Block& block) {
    site.index += (is_left ? block.down : block.across) * indices.size;
    site.depth += (is_left ? block.across : block.down) * depth.size;
    return site;
  };
  Factor sum = factor;
  sum.is_packed = true;
  sum.sources = 1 << levels;
  sum.source = [=](const Site& site, const Expr& which) {
    return factor.stored(moved(site, Block(table, levels, site.round, which)), 0);
  };
  sum.read = [=](const Site& site) {
    Expr total;
    for (int which = 0; which < 1 << levels; ++which) {
      const Block block(table, levels, site.round, which);
      Site own = moved(site, block);
      // Not every factor masks its reads, so a vector that is wholly outside moves to the start.
      const Expr starts_inside = indices.has(first_lane(own.index)) && depth.has(first_lane(own.depth));
      const Expr is_inside = indices.has(own.index) && depth.has(own.depth);
      for (Expr* at : {&own.index, &own.depth})
        *at = only_if(starts_inside, first_lane(*at)) + (*at - first_lane(*at));
      own.valid = site.valid && is_inside;
      Expr value = only_if(own.valid, factor.read(own));
      if (which > 0) value = load_or_zero(block.is_present, value * block.sign);
      total = which == 0 ? value : total + value;
    }
    return total;
  };
  return sum;
}

Result shared_out(const Result& result, int levels, const Axis& rows, const Axis& columns) {
  const Var copy("copy");
  const Block block(of_result, levels, product_round, copy);
  const auto moved = [=](const Cell& cell) {
    return Cell{cell.row + block.down * rows.size, cell.column + block.across * columns.size, cell.item};
  };
  return {.out = result.out,
          .out_address = result.out_address,
          .at = [=](const Cell& cell) { return result.at(moved(cell)); },
          .alpha = result.alpha.scaled(block.sign),
          .beta = result.beta.or_one_if(!block.is_first),
          .reads_out = result.reads_out || !block.is_first,
          .copies =
              [=](const Cell& cell) {
                return Loops{{{copy, 1 << levels}},
                             {block.is_present, rows.has(moved(cell).row), columns.has(moved(cell).column)}};
              }};
}

}  // namespace

Product with_strassen(KernelBuilder& kernel, const Product& product, int levels, BlockMultiples multiples) {
  const Axis rows(kernel, product.rows, levels, 1);
  const Axis columns(kernel, product.columns, levels, levels == 0 ? 1 : multiples.columns);
  const Axis depth(kernel, product.depth, levels, multiples.depth);
  Product rounds{.rows = rows.size,
                 .columns = columns.size,
                 .depth = depth.size,
                 .batch = product.batch,
                 .left = summed(product.left, true, levels, rows, depth),
                 .right = summed(product.right, false, levels, columns, depth),
                 .result = levels == 0 ? product.result : shared_out(product.result, levels, rows, columns)};
  for (int level = 0; level < levels; ++level) rounds.rounds *= 7;
  return rounds;
}

}  // namespace tilesmith
