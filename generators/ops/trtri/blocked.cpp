// Inversion by the register tile. It serves every size: a small matrix is one tile, wholly unrolled.
//
//   panel   some vectors of every line of X. It stays in cache, as the right operand of its own later strips.
//   strip   a few lines: the tile multiplies the panel so far, skipping the zero triangle, and then solves with
//           the strip's diagonal block of A.
//
// To multiply by that block's inverse instead would lose accuracy on ill-conditioned matrices.
#include <fmt/format.h>

#include <bit>

#include "generators/loops/task_grid.h"
#include "generators/matmul/register_tile.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/trtri/definition.h"

namespace tilesmith::trtri {
namespace {

const Var term("term");
const Var pivot("pivot");
const Var last_vector("last_vector");

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  const int components = reals_per_element(key);
  Knob lanes = lanes_knob(machine, int64_t{key[n]} * components);
  if (lanes.values.size() == 1 && machine.lanes() * machine.real_bytes > 16 && key[n] <= 64)
    lanes.values.push_back(std::to_string(machine.lanes() / 2));
  lanes.is_major = true;
  Knob tile{.name = "tile", .is_major = true};
  for (int vectors = 1; vectors <= 4; ++vectors) {
    const int most =
        std::min({(machine.registers() - components * (vectors + 1)) / vectors, 24 / components, key[n]});
    for (int rows = most; rows > 0 && 3 * rows >= most; --rows) {
      if (rows == most || rows % 2 == 0 || key[n] % rows == 0)
        tile.values.push_back(fmt::format("{}x{}", rows, vectors));
    }
  }
  Knob prefetch{"prefetch", {"none"}};
  if (key[batch] > 1 && key[n] <= 128) prefetch.values.emplace_back("next");
  if (key[n] > 32) prefetch.values.insert(prefetch.values.end(), {"left", "out", "all"});
  return {tile, lanes, {"split", {"batch", "matrix"}}, prefetch};
}

std::optional<double> estimate(const Key& key, const Machine& machine, const Schedule& schedule) {
  const TileShape tile = tile_shape(schedule);
  const double components = reals_per_element(key);
  const double size = key[n];
  if (tile.nr() - tile.lanes >= size * components) return std::nullopt;
  const double width = tile.nr() / components;
  const double panels = blocks_of(size, width);
  const double tiles = panels * blocks_of(size - (panels - 1) * width / 2, tile.mr);
  const double steps = components * size * size * (size + 1.5 * tile.lanes / components) / 6 / width / tile.mr;
  const double sums = tile.mr * tile.vectors;
  const double turns = machine.halves_vectors && tile.lanes == machine.lanes() ? 1 : 0.55;
  const double one = steps * (std::max(sums * turns, 4.0) + 0.15 * (tile.mr + tile.vectors)) +
                     tiles * (sums * (3 + 0.2 * tile.mr * components) + 4 * tile.mr + 20) +
                     stall_cycles(machine, steps * tile.mr, size * size * components / 2);
  if (knob_text(schedule, "split") == "batch") return one * blocks_of(key[batch], machine.threads);
  if (panels < 2) return std::nullopt;
  return key[batch] * (one / std::min<double>(machine.threads, (panels + 2) / 3) +
                       size * size * components / machine.lanes() + (machine.threads > 1 ? 8000 : 0));
}

// A real of A, by its index in memory, in the line `row` of the strip that is `ahead` of the current one.
using Lines = std::function<Expr(const Expr& row, const Expr& real, int ahead)>;

class Generator {
 public:
  Generator(KernelBuilder& kernel, const Schedule& schedule)
      : kernel_(kernel),
        matrices_(kernel),
        tile_(tile_shape(schedule)),
        components_(matrices_.components),
        shares_matrix_(knob_text(schedule, "split") == "matrix"),
        prefetch_(knob_text(schedule, "prefetch")),
        strips_(kernel.once(ceil_div(kernel[n], tile_.mr))),
        panels_(kernel.once(ceil_div(kernel[n] * components_, tile_.nr()))),
        nest_(matrices_.out, make_loops()),
        place_(matrices_.place(which_, nest_, batch_item)) {}

  void generate() {
    const Expr is_regular = check_diagonal();
    const Array factors = negated_reciprocals();
    const Lines a = shares_matrix_ ? copied_lines() : lines_in_place();
    const Array solved = kernel_.task_scratch("solved", {tile_.nr(), components_, kernel_[n]}, nest_, panel);
    const Array sums = multiply(a, solved);
    solve(sums, a, factors, solved);
    store(sums, is_regular);
  }

 private:
  [[nodiscard]] int width() const { return tile_.nr() / components_; }
  // A ragged strip comes first, where it has no sums.
  [[nodiscard]] Expr first_line_of(const Expr& own) const { return kernel_[n] - (strips_ - own) * tile_.mr; }
  [[nodiscard]] std::vector<Loop> tile_loops() const {
    return {{lane, tile_.lanes, Run::vectorized},
            {vec, tile_.vectors, Run::unrolled},
            {row, tile_.mr, Run::unrolled}};
  }
  // Whether the tile's lane is one of the panel's first `elements`.
  [[nodiscard]] Expr is_among(const Expr& elements) const {
    return matrices_.distances(0, tile_.lanes) < elements * components_ - vec * tile_.lanes;
  }
  // The strip's line `own`, counted from the panel's first.
  [[nodiscard]] Expr in_panel(const Expr& own) const { return sealed(first_line_ - first_element_) + own; }

  // In place, a panel overwrites only the part of A that later panels do not read. So one thread needs no
  // copy.
  Loops make_loops() {
    Loops loops{{{strip, strips_}, {panel, shares_matrix_ ? Expr(1) : panels_}}};
    Expr own_panel = panel;
    if (shares_matrix_) {
      // Each thread's run of tasks starts with a tall panel, and ends with a short one.
      const Expr threads = useful_threads(kernel_);
      const Expr each = kernel_.once(ceil_div(panels_, threads));
      own_panel = sealed(task % each * threads + task / each);
      which_ = batch_item;
      may_copy_ = threads > 1;
      needs_copy_ = may_copy_ && (matrices_.is_listed || matrices_.is_all_in_place());
      reads_copy_ = branch("reads_copy", needs_copy_, loops);
      loops = loops + Loops{{{task, each * threads, Run::parallel}, {batch_item, kernel_[batch]}},
                            {own_panel < panels_}};
    } else {
      const ItemRuns runs(kernel_, kernel_[batch], useful_threads(kernel_));
      which_ = runs.item(task);
      loops = loops + runs.loops(task) + Loops{{{task, runs.count, Run::parallel}}};
    }
    first_line_ = sealed(first_line_of(known(strips_) == 1 ? Expr(0) : strip));
    first_element_ = known(panels_) == 1 ? Expr(0) : sealed(own_panel * width());
    // The strips above a panel only store zeros.
    if (known(panels_) != 1) {
      const Expr above = (first_element_ - first_line_of(0)) / tile_.mr;
      loops.conditions.push_back(strip >= sealed(only_if(matrices_.is_all_in_place(), above)));
    }
    return loops;
  }

  // Whether it has no zero.
  [[nodiscard]] Expr check_diagonal() const {
    const Array first =
        nest_.scratch("first_zero", {1}, batch_item, Halide::MemoryType::Register, Halide::Int(32));
    const Loops once{{{component, 1}}};
    Nest(first, {}).store(once, {0}, matrices_.first_zero(place_, nest_, batch_item));
    Nest(first, {{}, {first({0}) >= 0}}).store(once, {component}, matrices_.reported(which_, first({0})));
    return first({0}) < 0;
  }

  Array item_scratch(const std::string& name, const std::vector<Expr>& extents) {
    return shares_matrix_ ? kernel_.shared_scratch(name, extents, nest_, batch_item)
                          : kernel_.task_scratch(name, extents, nest_, batch_item);
  }

  // At (component, index in memory).
  Array negated_reciprocals() {
    Array factors = item_scratch("factors", {components_, kernel_[n]});
    const Scalar factor = reciprocal(matrices_.diagonal(place_, term)).or_one_if(matrices_.is_unit).scaled(-1);
    const Run run = unrolled_up_to(16, kernel_[n]);
    Nest(factors, {})
        .store({{{component, components_, Run::unrolled}, {term, kernel_[n], run}}}, {component, term},
               component_of(factor));
    return factors;
  }

  [[nodiscard]] Lines lines_in_place() const {
    return [this](const Expr& own, const Expr& real, int ahead) {
      return matrices_.a(place_, matrices_.turned(first_line_ + ahead * tile_.mr + own), real);
    };
  }

  // The copy folds the triangle into a rectangle: a short strip shares its lines with a long one.
  Lines copied_lines() {
    const int lanes = tile_.lanes;
    const Expr pitch = kernel_.once(odd_lines((kernel_[n] + tile_.mr) * components_ + 2 * lanes));
    const Array copy = item_scratch("copy", {pitch, select(may_copy_, ceil_div(strips_, 2) * tile_.mr, 1)});
    const auto length = [this](const Expr& own) { return (first_line_of(own) + tile_.mr) * components_; };
    const auto at = [=, this](const Expr& own, const Expr& line, const Expr& real) {
      const Expr start = select(2 * own + 1 < strips_, pitch - round_up(length(own), lanes), 0);
      return std::vector{
          sealed(select(matrices_.is_turned, pitch - start - kernel_[n] * components_, start)) + real,
          sealed(min(own, strips_ - 1 - own)) * tile_.mr + line};
    };
    const Expr real = matrices_.reals_at(term * lanes, lanes);
    const Expr line = sealed(first_line_of(task) + row);
    Nest(copy,
         {{{term, ceil_div(kernel_[n] * components_, lanes)}, {row, tile_.mr}, {task, strips_, Run::parallel}},
          {needs_copy_, line >= 0, term < sealed(ceil_div(length(task), lanes))}})
        .store({{{lane, lanes, Run::vectorized}}}, at(task, row, real),
               load_or_zero(is_in_matrix(term * lanes), matrices_.a(place_, matrices_.turned(line), real)));
    return [=, this](const Expr& own, const Expr& own_real, int ahead) {
      return select(reads_copy_, copy(at(strip + ahead, own, own_real)),
                    lines_in_place()(own, own_real, ahead));
    };
  }

  [[nodiscard]] Expr is_in_matrix(const Expr& first) const {
    return below(matrices_.distances(first, tile_.lanes), kernel_[n] * components_, tile_.lanes);
  }

  // The other lanes of `x` are zeros, which would turn an infinity of A into a NaN. Only AVX-512 masks a
  // product for free.
  [[nodiscard]] Expr product_where(const Expr& mask, const Scalar& a, const Expr& x) const {
    if (kernel_.lanes() * kernel_.real().bytes() == 64) return only_if(mask, a.times_finite(x));
    return scalar_of(a.imaginary.defined() ? 2 : 1, [&](int own) { return only_if(mask, a.component(own)); })
        .times_finite(x);
  }

  // A complex line of X is kept twice, as x and i x, so a complex term is two real ones.
  [[nodiscard]] Array multiply(const Lines& a, const Array& solved) const {
    const auto left = [&](const Expr& k) {
      return a(row, matrices_.turned(first_element_ + k) * components_ + component, 0);
    };
    const auto right = [&](const Expr& k) { return solved({column_in(tile_), component, k}); };
    const Loop components{component, components_, Run::unrolled};
    MicroKernel sum{.shape = tile_,
                    .rows = {0, tile_.mr},
                    .columns = {0, tile_.nr()},
                    .depth = {{components, {term, kernel_[n]}}, {term < sealed(in_panel(0) - width())}},
                    .term = left(width() + term) * right(width() + term)};
    if (known(panels_) == 1) sum.depth.conditions = {truth(false)};
    // The panel's first lines are a triangle.
    const int elements = tile_.lanes / components_;
    const Expr k = last_vector * elements + term;
    if (known(strips_) != 1) {
      sum.rest = {{{components, {term, elements}, {last_vector, tile_.vectors, Run::unrolled}},
                   {term < sealed(in_panel(0) - last_vector * elements), vec <= last_vector}},
                  product_where(vec < last_vector || is_among(k + 1), {left(k)}, right(k))};
    }
    add_prefetches(a, sum);
    return accumulate(nest_, sum);
  }

  void add_prefetches(const Lines& a, MicroKernel& sum) const {
    const Expr starts_cache_line = component == 0 && term % (64 / components_ / kernel_.real().bytes()) == 0;
    for (int own = 0; is_prefetched(prefetch_, "left") && own < tile_.mr; ++own)
      sum.prefetches.push_back(
          {a(own, matrices_.turned(first_element_ + term) * components_, 1), starts_cache_line});
    const bool takes_next = prefetch_ == "next";
    if (!takes_next && !is_prefetched(prefetch_, "out")) return;
    // This tile of the next matrix and its inverse, or the next strip's tile of this inverse.
    const Place place =
        takes_next ? matrices_.place(min(which_ + 1, kernel_[batch] - 1), nest_, batch_item) : place_;
    for (int i = 0; i < tile_.mr * tile_.vectors; ++i) {
      const Expr real = first_lane(
          matrices_.reals_at(first_element_ * components_ + i % tile_.vectors * tile_.lanes, tile_.lanes));
      const Expr line = matrices_.turned(first_line_ + (takes_next ? 0 : tile_.mr) + i / tile_.vectors);
      sum.prefetches_at_start.push_back({matrices_.inverse(place, line, real)});
      if (takes_next)
        sum.prefetches_at_start.push_back({matrices_.a(place, line, real), in_panel(tile_.mr) > 0});
    }
  }

  // Whether the strip reaches into the panel's triangle, or above it. Only then does it need masks.
  Expr branch_on_diagonal(Loops& loops) const {
    return branch("on_diagonal", known(panels_) == 1 ? truth(true) : in_panel(0) < width(), loops);
  }

  void solve(const Array& sums, const Lines& a, const Array& factors, const Array& solved) const {
    Loops loops{tile_loops(), {row >= pivot}};
    loops.loops.push_back({pivot, tile_.mr, Run::unrolled});
    const Expr on_diagonal = branch_on_diagonal(loops);
    const Expr line = in_panel(pivot);
    loops.conditions.push_back(!on_diagonal || line >= 0);
    // Without a branch between them, LLVM interleaves many pivots, and spills their masks.
    if (known(strips_) == 1 && tile_.mr > 8) loops.conditions.push_back(pivot >= kernel_.once(opaque_zero()));

    const Expr index = matrices_.turned(first_line_ + pivot);
    const Scalar factor = scalar_of(components_, [&](int own) { return factors({own, index}); });
    const Scalar element =
        scalar_of(components_, [&](int own) { return a(row, index * components_ + own, 0); });
    const Expr own = sums({lane, vec, row});

    const Expr one = components_ == 2 ? alternating(-factor.real, -factor.imaginary) : -factor.real;
    Expr finished =
        select(!on_diagonal || is_among(line), factor.times_finite(own), only_if(is_among(line + 1), one));
    if (known(strips_) != 1) {
      const Expr value = finished;
      for (int which = 0; which < components_; ++which)
        finished =
            saving(finished, which == 0 ? value : times_i(value), solved({column_in(tile_), which, line}));
    }
    const Expr added =
        own + product_where(!on_diagonal || is_among(line + 1), element, sums({lane, vec, pivot}));
    Nest(sums, {}).store(loops, {lane, vec, row}, select(row == pivot, finished, added));
  }

  // Out of place, the strips above the panel store their zeros.
  void store(const Array& sums, const Expr& is_regular) const {
    Loops loops{tile_loops(), {is_regular}};
    const Expr on_diagonal = branch_on_diagonal(loops);
    const Expr line = first_line_ + row;
    // A small matrix would notice the cost of working out its masks.
    const Expr is_in_place =
        kernel_.most(strips_) == 1 ? branch("in_place", place_.is_in_place(), loops) : place_.is_in_place();
    loops.conditions.push_back(!on_diagonal || line >= select(is_in_place, first_element_, 0));
    loops.conditions.push_back(!on_diagonal || is_among(matrices_.written(is_in_place, line) - first_element_));
    nest_.store(
        loops,
        Matrices::in_out(place_, matrices_.turned(line),
                         matrices_.reals_at(first_element_ * components_ + vec * tile_.lanes, tile_.lanes)),
        sums({lane, vec, row}));
  }

  KernelBuilder& kernel_;
  Matrices matrices_;
  TileShape tile_;
  int components_;
  bool shares_matrix_;
  std::string prefetch_;
  Expr strips_, panels_;
  // make_loops() sets these.
  Expr which_, may_copy_, needs_copy_, reads_copy_;
  Expr first_line_, first_element_;  // The strip's and the panel's.
  Nest nest_;
  Place place_;
};

}  // namespace

extern const Algorithm blocked{.name = "blocked",
                               .summary =
                                   "Multiplies the part of the inverse that is known, and solves with "
                                   "each diagonal block in registers.",
                               .knobs = knobs,
                               .estimate = estimate,
                               .generate = [](KernelBuilder& kernel, const Schedule& schedule) {
                                 Generator(kernel, schedule).generate();
                               }};

}  // namespace tilesmith::trtri
