// Dot products, for a few rows or columns. The register tile's vectors run along the depth, and each is added up
// at the end. So a large matrix that lies along the depth is read once, in place, and no lane is wasted.
#include <fmt/format.h>

#include "generators/common/destination.h"
#include "generators/common/fold.h"
#include "generators/common/split_sum.h"
#include "generators/gemm/definition.h"

namespace tilesmith::gemm {
namespace {

constexpr int most_few = 16;

bool is_in_place(const Key& key, const Matrix& matrix) { return lies_along_depth(key, matrix) || key[constant] == matrix.name; }

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  const ProductSize size = size_of(key);
  if (std::min(size.rows, size.columns) > most_few || (!is_in_place(key, matrix_a) && size.rows > most_few) ||
      (!is_in_place(key, matrix_b) && size.columns > most_few))
    return {};
  Knob tile{.name = "tile", .is_major = true};
  for (const int rows : {1, 2, 3, 4, 5, 6, 8}) {
    for (const int columns : {1, 2, 3, 4, 5, 6, 8}) {
      if (rows <= size.rows && columns <= size.columns && rows * columns + columns + 2 <= machine.registers())
        tile.values.push_back(fmt::format("{}x{}", rows, columns));
    }
  }
  const auto depth = static_cast<int64_t>(size.depth);
  return {tile,
          lanes_knob(machine, depth),
          block_knob("kc", {512, 1024, 2048, 4096, 8192}, depth),
          block_knob("block", {64, 256, 1024}, static_cast<int64_t>(std::max(size.rows, size.columns))),
          parts_knob(size, 1),
          split_knob(machine)};
}

std::optional<double> estimate(const Key& key, const Machine& machine, const Schedule& schedule) {
  const ProductSize size = size_of(key);
  const auto [rows, columns, lanes] = tile_shape(schedule);
  const double kc = std::min<double>(size.depth, knob_number(schedule, "kc"));
  const double few = std::min(size.rows, size.columns);
  const double many = std::max(size.rows, size.columns);
  const double tiles = blocks_of(size.rows, rows) * blocks_of(size.columns, columns);
  const double step = std::max({rows * columns / 2.0, (rows + columns) / 1.5, 4.0}) + 0.3;
  const double gathered = is_in_place(key, matrix_a) && is_in_place(key, matrix_b) ? 0 : few * size.depth * blocks_of(many, knob_number(schedule, "block"));
  const double cycles = tiles * (blocks_of(size.depth, lanes) * step + blocks_of(size.depth, kc) * (20 + 4 * rows * columns)) + gathered +
                        0.7 * stall_cycles(machine, many * size.depth, many * size.depth) +
                        stall_cycles(machine, 8 * tiles * size.depth * std::min(rows, columns), few * kc);
  return size.batch * cycles * split_sum_slowdown(machine, size, knob_number(schedule, "parts"));
}

class DotGenerator {
 public:
  DotGenerator(KernelBuilder& kernel, const Schedule& schedule, const Product& product)
      : kernel_(kernel),
        product_(product),
        tile_(tile_shape(schedule)),
        depth_(kernel, product.depth, knob_number(schedule, "kc"), tile_.lanes),
        // A task's columns start at an even one, which keeps complex numbers whole.
        unit_(is_complex(kernel.pattern().low) && tile_.vectors % 2 != 0 ? 2 * tile_.vectors : tile_.vectors),
        grid_(kernel, schedule, {ceil_div(product.rows, tile_.rows), knob_number(schedule, "block") / tile_.rows},
              {ceil_div(product.columns, unit_), knob_number(schedule, "block") / unit_}, product.batch,
              kernel.threads_for({product.rows + 4, product.columns + 4, product.depth, product.batch}),
              product.rows > product.columns),
        rows_(few(elements_of(grid_.rows, tile_.rows, product.rows), product.rows)),
        columns_(few(elements_of(grid_.columns, unit_, product.columns), product.columns)),
        destination_(kernel, product.result, true, kernel.lanes(), {rows_, columns_, grid_.item}, loops(), {{grid_.loop}}) {
    if (product.own_depth) depth_.cut_to(product.own_depth(grid_.item));
  }

  void generate() {
    const Nest& nest = destination_.nest();
    const Expr k = DepthBlocks::step * tile_.lanes + lane;
    const Expr y = strip * tile_.rows + row;
    const Expr x = min(panel * tile_.vectors + vec, columns_.count - 1);
    const Array vectors = nest.scratch("vectors", {tile_.columns(), tile_.rows}, tile_loop(), Halide::MemoryType::Stack, kernel_.real());
    store_tile(Nest(vectors, {{{Var("once"), 1}}}),
               {.shape = tile_,
                .rows = {rows_.first + strip * tile_.rows, product_.rows},
                .columns = {0, tile_.columns()},
                .depth = steps(),
                .term = operand(product_.left, rows_, y, k) * operand(product_.right, columns_, x, k),
                .at = {column_in(tile_), row}});

    const Offset offset{strip * tile_.rows + sum_row, panel * tile_.vectors + sum_column};
    const Expr earlier = load_or_zero(DepthBlocks::block > 0, nest.target()(destination_.at(offset)));
    destination_.store({}, offset,
                       earlier + folded_lanes(nest, tile_.lanes, vectors({sum_column * tile_.lanes + lane, sum_row}), Fold::sum));
  }

 private:
  static inline const Var sum_row{"sum_row"};
  static inline const Var sum_column{"sum_column"};

  // A generic kernel's pattern may promise fewer than a block.
  [[nodiscard]] Share few(Share share, const Expr& extent) const {
    if (kernel_.most(extent) <= most_few) share.most = static_cast<int>(kernel_.most(extent));
    return share;
  }
  // The few stay in cache while the many pass.
  [[nodiscard]] bool has_few_rows() const { return kernel_.most(product_.rows) <= kernel_.most(product_.columns); }
  [[nodiscard]] const Var& tile_loop() const { return has_few_rows() ? strip : panel; }

  [[nodiscard]] Loops loops() const {
    Loops all{{{sum_column, tile_.vectors},
               {sum_row, tile_.rows},
               {strip, grid_.rows.most},
               {panel, ceil_div(columns_.most, tile_.vectors)},
               {DepthBlocks::block, depth_.count}},
              {strip < grid_.rows.count, panel * tile_.vectors < columns_.count, strip * tile_.rows + sum_row < rows_.count,
               panel * tile_.vectors + sum_column < columns_.count}};
    if (!has_few_rows()) std::swap(all.loops[2], all.loops[3]);
    return all;
  }

  [[nodiscard]] Loops steps() const {
    return {{{DepthBlocks::step, ceil_div(depth_.size, tile_.lanes)}}, {DepthBlocks::step * tile_.lanes < depth_.here()}};
  }

  // One that lies across the depth is small, and each task gathers it.
  Expr operand(const Factor& factor, const Share& share, const Expr& index, const Expr& k) {
    const auto read = [&](const Expr& own, const Expr& term, const Expr& valid) {
      return factor.read({share.first + own, depth_.first() + term, grid_.item, valid});
    };
    const Expr valid = below(depth_.first() + k, depth_.depth, tile_.lanes);
    if (factor.grain == Grain::along_depth) return read(index, k, valid);
    const Var term("term");
    const Var line("line");
    const Array copy = kernel_.task_scratch("gathered", {odd_lines(depth_.capacity), share.most}, destination_.nest(), DepthBlocks::block);
    Nest(copy, {{{term, depth_.size}, {line, share.most}}, {term < depth_.here(), line < share.count}})
        .store({}, {term, line}, read(line, term, Halide::Internal::const_true()));
    return only_if(valid, copy({k, index}));
  }

  KernelBuilder& kernel_;
  const Product& product_;
  TileShape tile_;
  DepthBlocks depth_;
  int unit_;
  TaskGrid grid_;
  Share rows_, columns_;
  Destination destination_;
};

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const auto reading = [&](const Matrix& matrix) { return Reading{1, !lies_along_depth(kernel.pattern().low, matrix)}; };
  const Product whole = define_product(kernel, reading(matrix_a), reading(matrix_b));
  const auto multiply = [&](const Product& product) { DotGenerator(kernel, schedule, product).generate(); };
  const int parts = knob_number(schedule, "parts");
  parts == 1 ? multiply(whole) : generate_split_sum(kernel, whole, parts, kernel.lanes(), multiply);
}

double weight_growth(const Key& key, const Schedule& /*schedule*/) {
  return key[constant] == constant_b ? reals_per_element(key) : 1;
}

}  // namespace

extern const Algorithm dot{.name = "dot", .knobs = knobs, .estimate = estimate, .generate = generate, .weight_growth = weight_growth};

}  // namespace tilesmith::gemm
