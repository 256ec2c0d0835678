// Dot products, for a few rows or columns. The register tile's vectors run along the depth, and each is added
// up at the end. So a large matrix that lies along the depth is read once, in place, and no lane is wasted.
#include <fmt/format.h>

#include "generators/loops/transpose.h"
#include "generators/matmul/depth_blocks.h"
#include "generators/matmul/split_k.h"
#include "generators/matmul/tile_store.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/gemm/definition.h"

namespace tilesmith::gemm {
namespace {

constexpr int most_few = 16;
constexpr int most_gathered = 1 << 19;  // Reals of one matrix.

// A dense vector lies either way.
bool is_along_depth(const Pattern& pattern, const Matrix& matrix) {
  return (lies_along_depth(pattern.low, matrix) && lies_along_depth(pattern.high, matrix)) ||
         (pattern.high[matrix.extent] == 1 && pattern.high[matrix.pitch] == 1);
}

bool is_in_place(const Key& key, const Matrix& matrix) {
  return is_along_depth({key, key}, matrix) || key[constant] == matrix.name;
}

// A dense column is stored as a row.
bool swaps(const Pattern& pattern) { return pattern.high[ldc] == 1 && !is_complex(pattern.low); }

ProductSize own_size(const Key& key) {
  ProductSize size = size_of(key);
  if (swaps({key, key})) std::swap(size.rows, size.columns);
  return size;
}

// The rows or columns that a task gathers, since they lie across the depth.
double gathered_lines(const Key& key) {
  const ProductSize size = size_of(key);
  return (is_in_place(key, matrix_a) ? 0 : size.rows) + (is_in_place(key, matrix_b) ? 0 : size.columns);
}

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  const ProductSize size = own_size(key);
  if (std::min(size.rows, size.columns) > 4 * most_few || gathered_lines(key) > most_few) return {};
  Knob tile{.name = "tile", .is_major = true};
  for (const int rows : {1, 2, 3, 4, 5, 6, 8}) {
    for (const int columns : {2, 4, 8}) {
      if (rows <= size.rows && (columns == 2 || columns < 2 * size.columns) && columns <= machine.lanes() &&
          rows * columns + std::min(rows, columns) + 2 <= machine.registers())
        tile.values.push_back(fmt::format("{}x{}", rows, columns));
    }
  }
  return {tile, lanes_knob(machine, static_cast<int64_t>(size.depth)),
          block_knob("block", {64, 256, 1024}, static_cast<int64_t>(std::max(size.rows, size.columns))),
          parts_knob(size, 1), split_knob(machine)};
}

std::optional<double> estimate(const Key& key, const Machine& machine, const Schedule& schedule) {
  const ProductSize size = own_size(key);
  const auto [rows, columns, lanes, kr] = tile_shape(schedule);
  const int parts = knob_number(schedule, "parts");
  if (columns > lanes || gathered_lines(key) * size.depth / parts > most_gathered) return std::nullopt;
  const double few = std::min(size.rows, size.columns);
  const double many = std::max(size.rows, size.columns);
  const double tiles = blocks_of(size.rows, rows) * blocks_of(size.columns, columns);
  const double step = std::max({rows * columns / 2.0, (rows + columns) / 1.5, 4.0}) + 0.3;
  const double cycles =
      tiles * (blocks_of(size.depth, lanes) * step + 20 + 2 * rows * columns) +
      gathered_lines(key) * size.depth * blocks_of(many, knob_number(schedule, "block")) +
      0.7 * stall_cycles(machine, many * size.depth, many * size.depth) +
      stall_cycles(machine, 8 * tiles * size.depth * std::min(rows, columns), few * size.depth);
  return size.batch * cycles * split_k_slowdown(machine, size, parts);
}

class DotGenerator {
 public:
  DotGenerator(KernelBuilder& kernel, const Schedule& schedule, const Product& product)
      : kernel_(kernel),
        product_(product),
        tile_(tile_shape(schedule)),
        grid_(kernel, knob_text(schedule, "split"),
              {ceil_div(product.rows, tile_.mr), ceil_div(knob_number(schedule, "block"), tile_.mr)},
              {ceil_div(product.columns, tile_.vectors), knob_number(schedule, "block") / tile_.vectors},
              product.batch,
              kernel.threads_for({product.rows + 4, product.columns + 4, product.depth, product.batch}),
              product.rows > product.columns),
        rows_(elements_of(grid_.rows, tile_.mr, product.rows)),
        columns_(elements_of(grid_.columns, tile_.vectors, product.columns)),
        depth_(product.own_depth ? sealed(product.own_depth(grid_.item)) : product.depth),
        destination_(kernel, product.result, needs_staging(product.result, false), kernel.lanes(),
                     {rows_, columns_, grid_.item}, loops(), {{grid_.loop}}) {}

  void generate() {
    const Nest& nest = destination_.nest();
    const Expr y = strip * tile_.mr + row;
    const Expr first_x = panel * tile_.vectors;
    const Expr width = known(product_.columns % tile_.vectors) == 0
                           ? tile_.vectors
                           : sealed(min(columns_.count - first_x, tile_.vectors));
    const Operand left = operand(product_.left, rows_);
    const Operand right = operand(product_.right, columns_);
    const auto term = [&](const Expr& step, bool is_whole) {
      const Expr k = step * tile_.lanes + lane;
      const Expr valid = is_whole ? truth(true) : k < depth_;
      return left(y, k, valid) * right(first_x + vec, k, valid);
    };
    std::optional<MicroKernel::Rest> rest;
    if (known(depth_ % tile_.lanes) != 0)
      rest = {{{}, {depth_ % tile_.lanes != 0}}, term(depth_ / tile_.lanes, false)};
    const Array sums = accumulate(nest, {.shape = tile_,
                                         .rows = {rows_.first + strip * tile_.mr, product_.rows},
                                         .columns = {0, width * tile_.lanes},
                                         .depth = {{{DepthBlocks::step, product_.depth / tile_.lanes}},
                                                   {DepthBlocks::step < depth_ / tile_.lanes}},
                                         .term = term(DepthBlocks::step, true),
                                         .rest = rest});

    const int height = std::min(tile_.mr, known(product_.rows).value_or(tile_.mr));
    const int summed = known(width).value_or(tile_.vectors);
    const Array totals = lane_totals(nest, tile_.lanes, height * tile_.vectors, [&](const Expr& index) {
      return sums({lane, min(index % tile_.vectors, summed - 1), index / tile_.vectors});
    });
    const int rows_each = tile_.lanes / tile_.vectors;  // Of the totals' vectors.
    destination_.store({{{lane, tile_.vectors, Run::vectorized}, {row, height, Run::unrolled}},
                        {below(rows_.first + y, product_.rows, height),
                         below(columns_.first + first_x + lane, product_.columns, tile_.vectors)}},
                       {y, first_x + lane}, totals({row % rows_each * tile_.vectors + lane, row / rows_each}));
  }

 private:
  using Operand = std::function<Expr(const Expr& index, const Expr& k, const Expr& valid)>;

  // The few stay in cache while the many pass.
  [[nodiscard]] Loops loops() const {
    Loops all{{{strip, grid_.rows.most}, {panel, grid_.columns.most}},
              {strip < grid_.rows.count, panel < grid_.columns.count}};
    if (kernel_.most(product_.rows) > kernel_.most(product_.columns)) std::swap(all.loops[0], all.loops[1]);
    return all + Loops{{{DepthBlocks::block, 1}}};
  }

  // One that lies across the depth is small, and each task gathers it.
  Operand operand(const Factor& factor, const Share& share) {
    if (factor.contiguous == Contiguous::depth) {
      return [&](const Expr& index, const Expr& k, const Expr& valid) {
        return factor.read({share.first + index, k, grid_.item, valid});
      };
    }
    const Var term("term");
    const Var line("line");
    const Array copy = kernel_.task_scratch("gathered", {odd_lines(product_.depth), share.most},
                                            destination_.nest(), DepthBlocks::block);
    Nest(copy, {{{term, product_.depth}, {line, share.most}}, {term < depth_, line < share.count}})
        .store({}, {term, line}, factor.read({share.first + line, term, grid_.item, truth(true)}));
    return
        [=](const Expr& index, const Expr& k, const Expr& valid) { return only_if(valid, copy({k, index})); };
  }

  KernelBuilder& kernel_;
  const Product& product_;
  TileShape tile_;
  TaskGrid grid_;
  Share rows_, columns_;
  Expr depth_;  // Of the task's item.
  Destination destination_;
};

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const auto reading = [&](const Matrix& matrix) {
    return Reading{1, is_along_depth(kernel.pattern(), matrix) ? Contiguous::depth : Contiguous::neither};
  };
  const Product whole = define_product(kernel, reading(matrix_a), reading(matrix_b), swaps(kernel.pattern()));
  const auto multiply = [&](const Product& product) { DotGenerator(kernel, schedule, product).generate(); };
  const int parts = knob_number(schedule, "parts");
  parts == 1 ? multiply(whole) : generate_split_k(kernel, whole, parts, kernel.lanes(), multiply);
}

WeightLayout weight_layout(const Key& key, const Schedule& /*schedule*/) { return constant_layout(key, 1, 1); }

}  // namespace

extern const Algorithm dot{.name = "dot",
                           .summary = "Takes dot products, whose vectors run along the sum.",
                           .knobs = knobs,
                           .estimate = estimate,
                           .generate = generate,
                           .weight_layout = weight_layout,
                           .phrases = {{"tile", "Registers hold accumulators for {1} rows by {2} columns."},
                                       {"block", "A task takes up to {0} rows and columns."}}};

}  // namespace tilesmith::gemm
