#include "generators/common/blocked_product.h"

#include <bit>
#include <numeric>

#include "generators/common/destination.h"
#include "generators/common/transpose.h"

namespace tilesmith {
namespace {

constexpr int most_staged = 1 << 17;  // Floats, in a task that would take any number of rows.

const Var row_block("row_block");
const Var packed_depth("packed_depth");
const Var packed_index("packed_index");

class ProductGenerator {
 public:
  ProductGenerator(KernelBuilder& kernel, const Schedule& schedule, const Product& product)
      : kernel_(kernel),
        product_(product),
        tile_(tile_shape(schedule)),
        unroll_(knob_number(schedule, "unroll")),
        prefetch_(knob_text(schedule, "prefetch")),
        packs_in_passing_(product.right.is_packed && product.right.grain == Grain::across_depth &&
                          prefetches("right") && kernel.pattern().is_exact()),
        block_strips_(std::max(1, knob_number(schedule, "mc") / tile_.rows)),
        block_panels_(std::max(1, knob_number(schedule, "nc") / tile_.columns())),
        depth_(kernel, product.depth, knob_number(schedule, "kc"), std::lcm(kernel.lanes(), unroll_)),
        is_staged_(needs_staging(product.result, known(depth_.count) != 1)),
        grid_(make_grid(schedule)),
        destination_(kernel, product.result, is_staged_, tile_.lanes, task_block(),
                     make_loops(knob_text(schedule, "order") == "panels_inside"), {{grid_.loop}}),
        nest_(destination_.nest()) {}

  void generate() {
    const Expr k = DepthBlocks::index(unroll_);
    const Expr first_row = first_block_row() + strip * tile_.rows;
    const Expr first_column = first_block_column() + panel * tile_.columns();
    const Expr y = first_row + row;
    const Expr x = first_column + column_in(tile_);
    const Expr left =
        product_.left.is_packed ? packed_left(k) : read(product_.left, y, k, Halide::Internal::const_true());
    const Expr in_place = read(product_.right, x, k, below(x, product_.columns, tile_.lanes));
    const Expr right = product_.right.is_packed ? packed_right(k) : in_place;
    const Offset offset{(row_block * block_strips_ + strip) * tile_.rows + row,
                        panel * tile_.columns() + column_in(tile_)};
    std::vector<Prefetch> next_stores;
    if (prefetches("out"))
      next_stores.push_back(
          {first_lane(nest_.target()(destination_.at({offset.row + tile_.rows, offset.column})))});
    destination_.store_tile(
        {.shape = tile_,
         .rows = {first_row, product_.rows},
         .columns = {first_column, product_.columns},
         .depth = depth_.loops(unroll_),
         .term = left * right,
         .scale = product_.alpha,
         .prefetches = upcoming(first_row, first_column, k),
         .prefetches_at_end = next_stores,
         .is_special = row_block == 0 && strip == 0,
         .special_term = packs_in_passing_ ? left * select(row == 0, saving(in_place, right), right) : Expr()},
        offset, DepthBlocks::block, depth_.count);
  }

 private:
  [[nodiscard]] TaskGrid make_grid(const Schedule& schedule) const {
    const Expr strips = ceil_div(product_.rows, tile_.rows);
    const Expr most_strips =
        is_staged_ ? std::max(1, most_staged / (tile_.rows * block_panels_ * tile_.columns())) : strips;
    // Each task packs its own block of the right operand, so then tasks take as many rows as they can.
    return {kernel_,
            schedule,
            {strips, product_.right.is_packed ? most_strips : block_strips_},
            {ceil_div(product_.columns, tile_.columns()), block_panels_},
            product_.batch,
            kernel_.threads_for({product_.rows, product_.columns, product_.depth, product_.batch}),
            product_.rows > product_.columns};
  }

  [[nodiscard]] ResultBlock task_block() const {
    return {elements_of(grid_.rows, tile_.rows, product_.rows),
            elements_of(grid_.columns, tile_.columns(), product_.columns), grid_.item};
  }

  [[nodiscard]] Loops make_loops(bool panels_inside) const {
    Loops outer{{{panel, grid_.columns.most},
                 {strip, min(block_strips_, grid_.rows.most)},
                 {row_block, ceil_div(grid_.rows.most, block_strips_)},
                 {DepthBlocks::block, depth_.count}},
                {strips_left() > 0, strip < strips_left(), panel < grid_.columns.count}};
    if (!panels_inside) std::swap(outer.loops[0], outer.loops[1]);
    return outer;
  }

  [[nodiscard]] Expr strips_left() const { return grid_.rows.count - row_block * block_strips_; }
  [[nodiscard]] Expr first_block_row() const {
    return (grid_.rows.first + row_block * block_strips_) * tile_.rows;
  }
  [[nodiscard]] Expr first_block_column() const { return grid_.columns.first * tile_.columns(); }

  [[nodiscard]] Expr read(const Factor& factor, const Expr& index, const Expr& k, const Expr& valid) const {
    return factor.read({index, depth_.first() + k, grid_.item, valid});
  }

  [[nodiscard]] bool prefetches(std::string_view operand) const { return is_prefetched(prefetch_, operand); }

  // What the next tiles read in place, or what the next packing step reads.
  [[nodiscard]] std::vector<Prefetch> upcoming(const Expr& first_row, const Expr& first_column,
                                               const Expr& k) const {
    const Expr always = Halide::Internal::const_true();
    std::vector<Prefetch> elements;
    if (const Factor& left = product_.left; prefetches("left") && left.is_stored) {
      const bool is_along_depth = left.grain == Grain::along_depth;
      const int strips_ahead = left.is_packed ? block_strips_ : is_along_depth ? 1 : 2;
      // Along the depth, sixteen steps share a cache line of each row.
      for (int y = 0; y < (is_along_depth ? tile_.rows : 1); ++y) {
        elements.push_back({read(left, first_row + strips_ahead * tile_.rows + y, k, always),
                            k % (is_along_depth ? 16 : 1) == 0 && panel == 0});
      }
    }
    if (const Factor& right = product_.right; prefetches("right") && right.is_stored) {
      const Expr stays_in_block = right.is_packed ? !always : panel + 1 < grid_.columns.count;
      const Expr has_more_depth = DepthBlocks::block + 1 < depth_.count;
      const Expr same_panel = right.is_packed ? first_column : first_block_column();
      const Expr x = select(stays_in_block, first_column + tile_.columns(), has_more_depth, same_panel,
                            same_panel + grid_.columns.count * tile_.columns());
      const Expr ahead = select(stays_in_block, 0, has_more_depth, depth_.size, -depth_.first());
      if (right.grain == Grain::along_depth) {
        const Expr column = (row_block * block_strips_ + strip) * tile_.columns() / grid_.rows.count;
        elements.push_back({read(right, x + column + k % 16, k + ahead, always)});
      } else {
        const int most_strips = known(ceil_div(product_.rows, tile_.rows)).value_or(block_strips_);
        const auto element = [&](const Expr& column, const Expr& term) {
          return read(right, x + column, term + ahead, always);
        };
        std::ranges::copy(right.is_packed ? panel_prefetches(tile_, row_block * block_strips_ + strip,
                                                             grid_.rows.count, most_strips, k, element)
                                          : panel_prefetches(tile_, strip, min(block_strips_, strips_left()),
                                                             std::min(block_strips_, most_strips), k, element),
                          std::back_inserter(elements));
      }
    }
    return elements;
  }

  // Copies a row block, strip by strip, with its grain unchanged: the tile broadcasts single elements.
  Expr packed_left(const Expr& k) {
    const Factor& left = product_.left;
    const int block_rows = block_strips_ * tile_.rows;
    const Expr rows_here =
        min(min(block_strips_, strips_left()) * tile_.rows, product_.rows - first_block_row());
    if (left.grain == Grain::along_depth) {
      const Array block =
          kernel_.task_scratch("left", {odd_lines(depth_.capacity), block_rows}, nest_, row_block);
      const Expr term = packed_depth * left.lanes + lane;
      Nest(block, {{{packed_depth, ceil_div(depth_.size, left.lanes)}, {packed_index, block_rows}},
                   {packed_index < rows_here, first_lane(term) < depth_.here()}})
          .store({{{lane, left.lanes, Run::vectorized}}}, {term, packed_index},
                 read(left, first_block_row() + packed_index, term,
                      below(depth_.first() + term, product_.depth, left.lanes)));
      return block({k, strip * tile_.rows + row});
    }
    // A term's vector may be wider than the strip. The next term's overwrites the rest.
    const auto lanes = static_cast<int>(std::bit_ceil(static_cast<unsigned>(tile_.rows)));
    const Array block = kernel_.task_scratch(
        "left", {odd_lines(depth_.capacity * tile_.rows + lanes), block_strips_}, nest_, row_block);
    const Expr y = first_block_row() + packed_index * tile_.rows + lane;
    Nest(block, {{{packed_index, block_strips_}, {packed_depth, depth_.size}},
                 {packed_index * tile_.rows < rows_here, packed_depth < depth_.here()}})
        .store({{{lane, lanes, Run::vectorized}}}, {packed_depth * tile_.rows + lane, packed_index},
               read(left, y, packed_depth, y < product_.rows));
    return block({k * tile_.rows + row, strip});
  }

  // Lays a block out as the tile reads it: panel by panel, and in each a row of vectors for each term.
  Expr packed_right(const Expr& k) {
    const Factor& right = product_.right;
    const Array block = kernel_.task_scratch("right", {tile_.columns(), depth_.capacity, grid_.columns.most},
                                             nest_, DepthBlocks::block);
    const Expr x = first_block_column() + packed_index * tile_.columns() + column_in(tile_);
    const Loop panels{packed_index, grid_.columns.most};
    std::vector<Expr> conditions{packed_index < grid_.columns.count,
                                 below(first_lane(x), product_.columns, tile_.columns())};
    if (right.grain == Grain::along_depth) {
      const Expr first_term = packed_depth * tile_.lanes;
      conditions.push_back(first_term < depth_.here());
      const Nest squares(
          block,
          {{{packed_depth, ceil_div(depth_.size, tile_.lanes)}, {vec, tile_.vectors}, panels}, conditions});
      const Expr source = read(right, min(first_lane(x) + row, product_.columns - 1), first_term + lane,
                               below(depth_.first() + first_term + lane, product_.depth, tile_.lanes));
      squares.store({block_loops(tile_.lanes)}, {column_in(tile_), first_term + row, packed_index},
                    transposed(squares, tile_.lanes, source));
    } else if (!packs_in_passing_) {
      conditions.push_back(packed_depth < depth_.here());
      std::vector<Loop> loops{panels, {packed_depth, depth_.size}};
      if (right.grain == Grain::scattered) std::swap(loops[0], loops[1]);
      Nest(block, {loops, conditions})
          .store({{{lane, tile_.lanes, Run::vectorized}, {vec, tile_.vectors, Run::unrolled}}},
                 {column_in(tile_), packed_depth, packed_index},
                 read(right, x, packed_depth, below(x, product_.columns, tile_.lanes)));
    }
    return block({column_in(tile_), k, panel});
  }

  KernelBuilder& kernel_;
  const Product& product_;
  TileShape tile_;
  int unroll_;
  std::string prefetch_;
  // The first strip reads the right operand in place, and leaves the packed copy for the others. It
  // doubles the inner loops, of which a generic kernel has too many already.
  bool packs_in_passing_;
  int block_strips_;
  int block_panels_;
  DepthBlocks depth_;
  bool is_staged_;
  TaskGrid grid_;
  Destination destination_;
  const Nest& nest_;
};

}  // namespace

std::vector<Knob> blocked_product_knobs(const Machine& machine, const ProductSize& size) {
  const auto rows = static_cast<int64_t>(size.rows);
  const auto columns = static_cast<int64_t>(size.columns);
  const auto depth = static_cast<int64_t>(size.depth);
  std::vector<Knob> knobs = tile_knobs(machine, rows, columns, depth);
  knobs.push_back(block_knob("kc", {64, 128, 256, 384, 512, 768, 1024}, depth));
  knobs.push_back(block_knob("nc", {64, 128, 192, 256, 384, 512, 1024}, columns + 64));
  knobs.push_back(block_knob("mc", {24, 48, 96, 192, 384}, rows + 14));
  knobs.push_back({"order", {"panels_inside", "strips_inside"}, true});
  knobs.push_back({"prefetch", {"both", "right", "left", "all", "none"}});
  knobs.push_back(split_knob(machine));
  return knobs;
}

double blocked_product_cycles(const Machine& machine, const Schedule& schedule, const ProductSize& size,
                              const PackingCycles& packing) {
  const auto [rows, columns, depth, batch] = size;
  const TileShape tile = tile_shape(schedule);
  const double depth_blocks = blocks_of(depth, knob_number(schedule, "kc"));
  const double kc = depth / depth_blocks;
  const double column_blocks =
      blocks_of(blocks_of(columns, tile.columns()), std::max(1, knob_number(schedule, "nc") / tile.columns()));
  const double nc = columns / column_blocks;
  const double mc = std::min<double>(rows, knob_number(schedule, "mc"));
  const double row_blocks = blocks_of(rows, mc);
  const double left = rows * depth;
  const double right = depth * columns;

  const double strips = blocks_of(rows, tile.rows);
  const double block = kc * (nc + mc);
  const double reuse = knob_text(schedule, "order") == "panels_inside"
                           ? stall_cycles(machine, right * strips, block)
                           : stall_cycles(machine, right * row_blocks, block) +
                                 stall_cycles(machine, right * strips, kc * tile.columns()) +
                                 stall_cycles(machine, 4 * left * columns / tile.columns(), kc * mc);
  const double right_reads = packing.right > 0 ? 1 : row_blocks;
  // Prefetching hides most of the wait for an operand, and costs a little at each step.
  const std::string& prefetch = knob_text(schedule, "prefetch");
  const auto exposed = [&](std::string_view operand) { return is_prefetched(prefetch, operand) ? 0.4 : 1.0; };
  const double steps = strips * blocks_of(columns, tile.columns()) * depth;
  return batch *
         (product_cycles(schedule, rows, columns, depth, depth_blocks) + reuse +
          0.1 * steps * (2 - exposed("left") - exposed("right")) / knob_number(schedule, "unroll") +
          column_blocks * (left * packing.left + (1 + exposed("left")) * stall_cycles(machine, left, left)) +
          right * packing.right * exposed("right") * (1 + 16 / nc) +
          exposed("right") * stall_cycles(machine, right * right_reads, right) +
          stall_cycles(machine, rows * columns * depth_blocks, (packing.right > 0 ? rows : mc) * nc + block));
}

void generate_blocked_product(KernelBuilder& kernel, const Schedule& schedule, const Product& product) {
  ProductGenerator(kernel, schedule, product).generate();
}

}  // namespace tilesmith
