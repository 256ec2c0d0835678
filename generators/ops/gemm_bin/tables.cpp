// For each run of a few terms, a table holds all the signed sums of their rows of B. A row of A then takes one
// addition for the run, of the entry that its bits name. It wins once there are more rows than a table has
// entries.
//
//   task         some rows, and nc columns
//   depth block  a few words of each row
//   panel        fill the block's tables, which stay in cache for all the strips
#include "generators/matmul/depth_blocks.h"
#include "generators/matmul/tile_store.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/gemm_bin/definition.h"

namespace tilesmith::gemm_bin {
namespace {

const Var run("run");

int runs_in_word(const Schedule& schedule) { return 32 / knob_number(schedule, "terms"); }
int bits_in_word(const Schedule& schedule) { return runs_in_word(schedule) * knob_number(schedule, "terms"); }

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  std::vector<Knob> knobs = tile_knobs(machine, key[m], key[n], 1);
  knobs.back() = numeric_knob("terms", {3, 4, 5, 6, 7});
  knobs.back().is_major = true;
  knobs.push_back(block_knob("words", {1, 2, 3, 4, 8}, key[k] / 28 + 1));
  knobs.push_back(block_knob("nc", {64, 128, 256, 512, 1024}, key[n] + 64));
  knobs.push_back(block_knob("mc", {128, 256, 512, 1024, 2048}, key[m] + 14));
  knobs.push_back(split_knob(machine));
  return knobs;
}

// Each addition loads a vector, and each entry stores one.
std::optional<double> estimate(const Key& key, const Machine& machine, const Schedule& schedule) {
  const TileShape tile = tile_shape(schedule);
  const double entries = 1 << knob_number(schedule, "terms");
  const double words = blocks_of(key[k], bits_in_word(schedule));
  const double runs = words * runs_in_word(schedule);
  const double blocks = blocks_of(words, knob_number(schedule, "words"));
  const double vectors = blocks_of(key[n], tile.lanes);
  const double mc = std::min(key[m], knob_number(schedule, "mc"));
  const double nc = std::min(key[n], knob_number(schedule, "nc"));
  const double table_bytes = 4 * runs / blocks * entries * tile.nr();
  const double load = table_bytes <= 0.8 * machine.l1_bytes ? 0.5 : 1.1 + table_bytes / machine.l2_bytes;
  const double additions =
      key[m] * vectors * runs * (load + 0.35 / tile.vectors + 1.0 / tile.mr / tile.vectors);
  const double filling = blocks_of(key[m], mc) * vectors * runs * (entries + 8) * 2 * load;
  const double packing = key[constant] == gemm::no_constant ? 8 * key[m] * words * blocks_of(key[n], nc) : 0;
  return additions + filling + packing + 4 * key[m] * vectors * blocks +
         stall_cycles(machine, 1.0 * key[m] * key[n] * blocks, 2 * mc * nc) +
         stall_cycles(machine, 1.0 * key[k] * key[n], 1.0 * key[k] * key[n]) * (1 + 64 / nc);
}

class TablesGenerator {
 public:
  TablesGenerator(KernelBuilder& kernel, const Schedule& schedule)
      : kernel_(kernel),
        product_(define_product(kernel)),
        signs_(kernel, bits_in_word(schedule)),
        tile_(tile_shape(schedule)),
        terms_(knob_number(schedule, "terms")),
        per_word_(runs_in_word(schedule)),
        runs_(kernel, ceil_div(product_.depth, bits_in_word(schedule)) * per_word_,
              knob_number(schedule, "words") * per_word_, per_word_),
        grid_(kernel, knob_text(schedule, "split"),
              {ceil_div(product_.rows, tile_.mr), knob_number(schedule, "mc") / tile_.mr},
              {ceil_div(product_.columns, tile_.nr()), std::max(1, knob_number(schedule, "nc") / tile_.nr())},
              1, kernel.threads_for({product_.rows, product_.columns, product_.depth}), truth(false)),
        rows_(elements_of(grid_.rows, tile_.mr, product_.rows)),
        destination_(
            kernel, product_.result, false, tile_.lanes,
            {rows_, elements_of(grid_.columns, tile_.nr(), product_.columns), 0},
            {{{strip, grid_.rows.most}, {panel, grid_.columns.most}, {DepthBlocks::block, runs_.count}},
             {strip < grid_.rows.count, panel < grid_.columns.count}},
            {{grid_.loop}}) {}

  void generate() {
    const Expr y = strip * tile_.mr + row;
    const Expr entry = word(y) >> Halide::cast<uint32_t>(DepthBlocks::substep * terms_) & ((1 << terms_) - 1);
    store_tile(kernel_, destination_,
               {.shape = tile_,
                .rows = {rows_.first + strip * tile_.mr, product_.rows},
                .columns = {first_column(), product_.columns},
                .depth = runs_.loops(per_word_),
                .term = fill_tables()(
                    {column_in(tile_), Halide::cast<int32_t>(entry), DepthBlocks::index(per_word_)})},
               {y, panel * tile_.nr() + column_in(tile_)}, DepthBlocks::block, runs_.count);
  }

 private:
  [[nodiscard]] Expr first_column() const { return (grid_.columns.first + panel) * tile_.nr(); }

  // The current step's, of the task's row `y`.
  Expr word(const Expr& y) {
    const Expr first = runs_.first() / per_word_;
    if (signs_.packed()) return (*signs_.packed())({first + DepthBlocks::step, rows_.first + y});
    const Var index("index");
    const Var line("line");
    const Array words = kernel_.task_scratch("words", {runs_.capacity / per_word_, rows_.most},
                                             destination_.nest(), DepthBlocks::block, Halide::UInt(32));
    const Nest nest(words, {{{index, runs_.size / per_word_}, {line, rows_.most}},
                            {index < runs_.here() / per_word_, line < rows_.count}});
    nest.store({}, {index, line}, signs_.word(nest, rows_.first + line, first + index));
    return words({DepthBlocks::step, y});
  }

  // (column, entry, run). An entry is the sum of two halves, which many entries share.
  Array fill_tables() {
    const Var entry("entry");
    Array tables =
        kernel_.task_scratch("tables", {tile_.nr(), 1 << terms_, runs_.capacity}, destination_.nest(), panel);
    const Expr x = first_column() + column_in(tile_);
    const Nest nest(tables, {{{vec, tile_.vectors}, {run, runs_.size}},
                             {run < runs_.here(), below(first_lane(x), product_.columns, tile_.nr())}});
    const Loop vector{lane, tile_.lanes, Run::vectorized};
    const Expr term = (runs_.first() + run) * terms_ + row;
    const Expr valid =
        below(term, product_.depth, terms_ * per_word_) && below(x, product_.columns, tile_.lanes);
    const Expr later = product_.right.read({first_lane(x), term + runs_.size * terms_, 0, truth(true)});
    const Array rows =
        nest.local("rows", {vector, {row, terms_, Run::unrolled}},
                   prefetching(product_.right.read({x, min(term, product_.depth - 1), 0, valid}), {{later}}));
    const auto half = [&](int first, int count) {
      Expr sum = 0.0F;
      for (int i = 0; i < count; ++i)
        sum += rows({lane, first + i}) * select(entry / (1 << i) % 2 == 1, 1.0F, -1.0F);
      return nest.local("half", {vector, {entry, 1 << count, Run::unrolled}}, sum);
    };
    const int low = terms_ / 2;
    nest.store({{vector, {entry, 1 << terms_, Run::unrolled}}}, {column_in(tile_), entry, run},
               half(0, low)({lane, entry % (1 << low)}) + half(low, terms_ - low)({lane, entry / (1 << low)}));
    return tables;
  }

  KernelBuilder& kernel_;
  Product product_;
  Signs signs_;
  TileShape tile_;
  int terms_;
  int per_word_;
  DepthBlocks runs_;
  TaskGrid grid_;
  Share rows_;
  Destination destination_;
};

}  // namespace

extern const Algorithm tables{
    .name = "tables",
    .summary = "Tabulates the signed sums of a few rows of B, and adds the entries that A's bits name.",
    .knobs = knobs,
    .estimate = estimate,
    .generate = [](KernelBuilder& kernel,
                   const Schedule& schedule) { TablesGenerator(kernel, schedule).generate(); },
    .weight_layout =
        [](const Key& key, const Schedule& schedule) {
          return WeightLayout{packed_growth(key, bits_in_word(schedule)), to_text(schedule)};
        },
    .has_shortcuts = true,
    .phrases = {{"terms", "A table covers {0} terms."},
                {"words", "A block takes {0} word(s) of each row's signs."}}};

}  // namespace tilesmith::gemm_bin
