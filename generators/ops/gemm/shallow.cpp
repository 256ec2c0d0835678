// Short sums, on which a register tile would spend its time starting and storing. Here the registers hold an
// operand instead: a few terms of some rows of A, or of some vectors of B. The other operand and C pass by,
// once for each few terms.
#include <fmt/format.h>

#include "generators/loops/transpose.h"
#include "generators/matmul/packing.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/gemm/definition.h"

namespace tilesmith::gemm {
namespace {

constexpr int most_terms = 32;

const Var pass("pass");
const Var term("term");
const Var holding("holding");  // A loop of one iteration, at whose start the registers are filled.

// What the registers hold: `terms` terms of `count` rows or vectors.
struct Held {
  explicit Held(const Schedule& schedule)
      : is_left(knob_text(schedule, "held") == "left"),
        count(knob_pair(schedule, "tile").first),
        terms(knob_pair(schedule, "tile").second),
        step{is_left ? count : 1, is_left ? 1 : count, knob_number(schedule, "lanes")} {}

  bool is_left;
  int count, terms;
  TileShape step;  // The part of C that one step of the innermost loop adds to.
};

// A constant is turned once, as it is packed.
bool turns_b(const Key& key) { return transposes_b(key) && key[constant] != constant_b; }

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  const ProductSize size = size_of(key);
  if (size.depth > most_terms || has_epilogue(key) || !can_sum_in_output(key)) return {};
  // Alpha multiplies what is held, and a complex one needs both components of each number.
  Knob held{"held", {"right"}, true};
  if (!is_complex(key) && !turns_b(key)) held.values.emplace_back("left");
  Knob tile{.name = "tile", .is_major = true};
  const int components = reals_per_element(key);
  for (const int count : {1, 2, 3, 4, 6}) {
    // The terms that pass take registers too.
    const int fit = std::min(machine.registers() / (count + 1), turns_b(key) ? machine.lanes() : most_terms);
    const double passes = blocks_of(key[k], std::max(1, fit / components));
    tile.values.push_back(fmt::format("{}x{}", count, components * blocks_of(key[k], passes)));
  }
  const auto columns = static_cast<int64_t>(size.columns);
  constexpr int most_held = 6;  // A block is rounded down to whole steps.
  return {held,
          tile,
          lanes_knob(machine, columns),
          block_knob("nc", {256, 512, 1024, 4096}, columns + most_held * machine.lanes()),
          block_knob("mc", {12, 24, 48, 96, 384}, key[m] + most_held),
          split_knob(machine)};
}

std::optional<double> estimate(const Key& key, const Machine& machine, const Schedule& schedule) {
  const auto [rows, columns, depth, items] = size_of(key);
  const Held held(schedule);
  const int lanes = held.step.lanes;
  const double vectors = blocks_of(columns, lanes);
  if (held.count > (held.is_left ? rows : vectors) || (turns_b(key) && held.terms > lanes)) return std::nullopt;
  const double passes = blocks_of(depth, held.terms);
  const double mc = std::min<double>(rows, knob_number(schedule, "mc"));
  const double nc = std::min<double>(columns, knob_number(schedule, "nc"));
  const double holdings = held.is_left ? blocks_of(rows, held.count) * blocks_of(columns, nc)
                                       : blocks_of(vectors, held.count) * blocks_of(rows, mc);
  const double filling = 20 + held.count * (held.terms + (turns_b(key) ? 2 * lanes : 0));
  const double steps = rows * vectors * (0.55 * depth + passes * (1.6 + 1.0 / held.count));
  // Down the rows, each step takes other cache lines, and the hardware follows only so many rows.
  const double waiting =
      stall_cycles(machine, rows * columns, rows * columns) * (held.is_left ? 1 : 0.9 + mc / 48) +
      stall_cycles(machine, rows * columns * depth / held.count, held.is_left ? depth * nc : 0);
  return items * (steps + holdings * passes * filling + waiting);
}

class ShallowGenerator {
 public:
  ShallowGenerator(KernelBuilder& kernel, const Schedule& schedule)
      : kernel_(kernel),
        held_(schedule),
        step_(held_.step),
        product_(define_product(kernel, {}, {step_.lanes})),
        grid_(kernel, knob_text(schedule, "split"),
              {ceil_div(product_.rows, step_.mr), knob_number(schedule, "mc") / step_.mr},
              {ceil_div(product_.columns, step_.nr()), knob_number(schedule, "nc") / step_.nr()},
              product_.batch,
              // Storing a sum takes as long as several of its terms.
              kernel.threads_for({product_.rows, product_.columns, product_.depth + 4, product_.batch}),
              product_.rows > product_.columns),
        rows_{(grid_.rows.first + strip) * step_.mr, product_.rows},
        columns_{(grid_.columns.first + panel) * step_.nr(), product_.columns},
        passes_(kernel.once(ceil_div(product_.depth, held_.terms))) {}

  // Every case has its own innermost loop, which tests at most whether a vector is the row's last.
  void generate() {
    Loops in_each_step;
    Loops cases{{{holding, 1}}};
    const auto [count, is_ragged] = branch_on_edges(in_each_step, cases);
    const Expr terms = branch("terms",
                              variants({pass * held_.terms, product_.depth}, held_.terms / product_.components,
                                       product_.components),
                              cases) *
                       product_.components;
    const Expr keeping = branch("keeping", ways_of_keeping(), cases);
    const Loops strips{{{strip, grid_.rows.most}}, {strip < grid_.rows.count}};
    const Loops panels{{{panel, grid_.columns.most}}, {panel < grid_.columns.count}};
    const Result& result = product_.result;
    const Nest nest(result.out, in_each_step + (held_.is_left ? panels : strips) + cases +
                                    Loops{{{pass, passes_}}} + (held_.is_left ? strips : panels) +
                                    Loops{{grid_.loop}});

    // `vec` counts what is held, be it rows or vectors.
    const Loops vectors{{{lane, step_.lanes, Run::vectorized}, {vec, held_.count, Run::unrolled}},
                        {vec < count}};
    const Expr y = rows_.first + (held_.is_left ? vec : Expr(0));
    const Expr x = columns_.first + (held_.is_left ? lane : column_in(step_));
    const Expr valid =
        !is_ragged || (!held_.is_left && vec < count - 1) || below(x, product_.columns, step_.lanes);
    const Expr depth = pass * held_.terms + term;
    const Expr left = product_.left.read({y, depth, grid_.item, truth(true)});
    const Expr right = product_.right.contiguous == Contiguous::depth
                           ? turned_right(nest, first_lane(x))
                           : product_.right.read({x, depth, grid_.item, valid, step_.lanes});
    const Array registers = in_registers(nest, "held", held_.terms, holding);
    Nest(registers, {})
        .store(vectors + Loops{{{term, held_.terms, Run::unrolled}}, {term < terms}}, {lane, vec, term},
               result.alpha.times(held_.is_left ? left : right));

    const std::vector<Expr> at = result.at({y, x, grid_.item});
    const Expr before = only_if(keeping != int{beta_zero}, result.out(at));
    const Expr product = only_if(term < terms, registers({lane, vec, term}) * (held_.is_left ? right : left));
    Expr sum = select(keeping == int{beta_other}, result.beta.times(before), before);
    for (int own = 0; own < held_.terms; ++own) sum += substituted(term, own, product);
    nest.store(vectors + Loops{{}, {valid}}, at, sum);
  }

 private:
  // How many rows or vectors are held, and whether the step reaches past the last column.
  std::pair<Expr, Expr> branch_on_edges(Loops& in_each_step, Loops& cases) const {
    const Expr is_last = !below(columns_.first + step_.nr() - 1, product_.columns, step_.nr());
    if (held_.is_left)
      return {branch("height", variants(rows_, held_.count, 1), cases),
              branch("is_last", is_last, in_each_step)};
    std::vector<Case> widths = variants(columns_, held_.count, step_.lanes);
    for (Case& width : widths) width.applies = width.applies && is_last;
    widths.push_back({0, !is_last});
    const Expr width = branch("last_width", widths, cases);
    return {select(width == 0, held_.count, width), width != 0};
  }

  // What a pass does with C, as a BetaKind.
  [[nodiscard]] std::vector<Case> ways_of_keeping() const {
    const Expr is_first = known(passes_) == 1 ? truth(true) : pass == 0;
    const auto has = [&](BetaKind kind) { return kernel_[beta_kind] == int{kind}; };
    return {{beta_zero, is_first && has(beta_zero)},
            {beta_one, !is_first || has(beta_one)},
            {beta_other, is_first && has(beta_other)}};
  }

  // (lane, vec, term)
  [[nodiscard]] Array in_registers(const Nest& nest, const std::string& name, int terms,
                                   const Var& loop) const {
    return nest.scratch(name, {step_.lanes, held_.count, terms}, loop, Halide::MemoryType::Register,
                        kernel_.real());
  }

  // Of each square, LLVM computes only the terms that are held.
  [[nodiscard]] Expr turned_right(const Nest& nest, const Expr& first_column) const {
    const Array turned = in_registers(nest, "turned", step_.lanes, pass);
    const Nest squares(turned, {{{vec, held_.count, Run::unrolled}}});
    const Expr depth = pass * held_.terms + lane;
    const Site site{column_of_square(product_, first_column, step_.nr()), depth, grid_.item,
                    depth < product_.depth, step_.lanes};
    squares.store({block_loops(step_.lanes)}, {lane, vec, row},
                  tilesmith::transposed(squares, step_.lanes, product_.right.read(site)));
    return turned({lane, vec, term});
  }

  KernelBuilder& kernel_;
  Held held_;
  TileShape step_;
  Product product_;
  TaskGrid grid_;
  TileEdge rows_, columns_;  // Of the step.
  Expr passes_;
};

WeightLayout weight_layout(const Key& key, const Schedule& schedule) {
  if (key[constant] == constant_a) return as_it_lies;
  return constant_layout(key, 1, knob_number(schedule, "lanes"));
}

}  // namespace

extern const Algorithm shallow{
    .name = "shallow",
    .summary = "Holds a few terms of one operand in registers, while the other operand and the result pass.",
    .knobs = knobs,
    .estimate = estimate,
    .generate = [](KernelBuilder& kernel,
                   const Schedule& schedule) { ShallowGenerator(kernel, schedule).generate(); },
    .weight_layout = weight_layout,
    .phrases = {{"held=left", "Registers hold a few elements of A while the columns pass."},
                {"held=right", "Registers hold a few vectors of B while the rows pass."},
                {"tile", "They are {2} terms of {1} rows of A, or of {1} vectors of B."}}};

}  // namespace tilesmith::gemm
