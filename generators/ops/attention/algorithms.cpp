// A task takes a few panels of one head's queries, and holds only their scores. It computes the transposes of
// both products, so that vectors run along the queries: the softmax then works lane by lane, and the
// micro-kernel reads K and V in place.
#include "generators/loops/fold.h"
#include "generators/loops/transpose.h"
#include "generators/matmul/depth_blocks.h"
#include "generators/matmul/tile_store.h"
#include "generators/ops/algorithm.h"
#include "runtime/problem/attention.h"

namespace tilesmith::attention {
namespace {

using Halide::reinterpret;

constexpr int most_scores = 1 << 16;  // Of a task that has several panels.
constexpr float widest_gap = 80;  // A score further below the largest has no weight, so that none is subnormal.

const Var own_panel("own_panel");

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  std::vector<Knob> all = tile_knobs(machine, std::max(key[keys], key[value_depth]), key[queries], 1);
  all.pop_back();
  all.push_back(block_knob("kc", {32, 64, 128, 256, 512}, key[keys]));
  all.push_back(block_knob("nc", {16, 32, 64, 128, 256}, key[queries]));
  return all;
}

std::optional<double> estimate(const Key& key, const Machine& machine, const Schedule& given) {
  const Schedule schedule = completed(given, "unroll=1");
  const double blocks = blocks_of(key[keys], knob_number(schedule, "kc"));
  const double keys_and_values = 1.0 * key[keys] * (key[depth] + key[value_depth]);
  const double passes =
      blocks_of(key[queries], std::max(knob_number(schedule, "nc"), tile_shape(schedule).nr()));
  return key[batch] * (product_cycles(machine, schedule, key[keys], key[queries], key[depth], 1) +
                       product_cycles(machine, schedule, key[value_depth], key[queries], key[keys], blocks) +
                       8.0 * key[keys] * blocks_of(key[queries], knob_number(schedule, "lanes")) +
                       stall_cycles(machine, passes * keys_and_values, keys_and_values));
}

// (column, row, head)
Shape shape_of(const KernelBuilder& kernel, Matrix matrix) {
  return {{kernel[columns_field[matrix]]},
          {kernel[rows_field[matrix]], kernel[int{ldq} + matrix]},
          {kernel[batch], kernel[int{stride_q} + matrix]}};
}

// Its arrays are indexed by (query in a panel, key or term, panel).
class Task {
 public:
  Task(KernelBuilder& kernel, const Schedule& schedule)
      : kernel_(kernel),
        tile_(tile_shape(schedule)),
        blocks_(kernel, kernel[keys], knob_number(schedule, "kc"), 1),
        grid_(kernel, "columns", {1, 1},
              {ceil_div(kernel[queries], tile_.nr()),
               kernel.once(clamp(most_scores / tile_.nr() / kernel[keys], 1,
                                 std::max(1, knob_number(schedule, "nc") / tile_.nr())))},
              kernel[batch],
              kernel.threads_for({kernel[batch], kernel[queries] + 4, kernel[keys],
                                  kernel[depth] + kernel[value_depth] + 16})),
        destination_(kernel, transposed_output(kernel), true, tile_.lanes,
                     {{0, kernel[value_depth], kernel[value_depth]},
                      elements_of(grid_.columns, tile_.nr(), kernel[queries]),
                      grid_.item},
                     Loops{{{strip, ceil_div(kernel[value_depth], tile_.mr)}}} + panels(panel) +
                         Loops{{{DepthBlocks::block, blocks_.count}}},
                     {{grid_.loop}}) {}

  // scores[key][query] is the sum of K[key][term] alpha Q[query][term], plus the mask.
  [[nodiscard]] Array scores() const {
    const Array scaled = array("queries", kernel_[depth]);
    fill_by_transposing(scaled, input(of_queries), kernel_[depth], kernel_.alpha().real);
    Array scores = array("scores", kernel_[keys]);
    const Var term("term");
    const Var key_strip("key_strip");
    const Expr key = key_strip * tile_.mr + row;
    MicroKernel sum{
        .shape = tile_,
        .rows = {key_strip * tile_.mr, kernel_[keys]},
        .columns = {first_query(own_panel), round_up(kernel_[queries], tile_.lanes)},
        .depth = {{{term, kernel_[depth]}}},
        .term = input(of_keys)({term, key, grid_.item}) * scaled({column_in(tile_), term, own_panel}),
        .at = {column_in(tile_), key, own_panel}};
    if (kernel_.is(mask_kind, mask_of_pairs)) {
      fill_by_transposing(scores, input(of_mask), kernel_[keys], 1.0F);
      sum.adds = truth(true);
    } else if (kernel_.is(mask_kind, mask_of_keys)) {
      sum.corrected = [&](const Expr& total) { return total + input(of_mask)({key, 0, grid_.item}); };
    }
    store_tile(Nest(scores, panels(own_panel) + Loops{{{key_strip, ceil_div(kernel_[keys], tile_.mr)}}}), sum);
    return scores;
  }

  // Replaces each score by exp(score - the query's largest), and gives the reciprocal of each query's total.
  [[nodiscard]] Array exponentiate(const Array& scores) const {
    Array reciprocals =
        kernel_.task_scratch("reciprocals", {tile_.nr(), grid_.columns.most}, destination_.nest(), task);
    const Nest vectors(reciprocals, vectors_of_queries());
    const std::vector<Loop> lanes{{lane, tile_.lanes, Run::vectorized}};
    const Var any_key("any_key");
    const Expr largest = maximum_of(vectors, lanes, {{{any_key, kernel_[keys]}}},
                                    scores({column_in(tile_), any_key, own_panel}));
    const Expr infinity = kernel_.member(Halide::Int(32), offsetof(KernelCall, infinity));
    const Expr is_defined = (reinterpret<int32_t>(largest) & INT32_MAX) < infinity;

    const Expr key = blocks_.first() + DepthBlocks::index(1);
    const Expr score = scores({column_in(tile_), key, own_panel});
    // In integers, or fast math would add the limit to a score, which may be too large to notice.
    const Expr is_near = reinterpret<int32_t>(largest - score) < std::bit_cast<int32_t>(widest_gap);
    const Expr weight = only_if(is_defined && is_near, bounded_exp(score - largest));
    const Expr total =
        sum_in_blocks(vectors, lanes, blocks_.loops(1), {{{DepthBlocks::block, blocks_.count}}},
                      saving(weight, weight, scores({column_in(tile_), key + unknown_zero(), own_panel})));
    const Expr otherwise = select(kernel_[undefined] == int{gives_zero}, 0, -1);  // As bits, a NaN.
    vectors.store(
        {lanes}, {column_in(tile_), own_panel},
        reinterpret<float>(select(is_defined, reinterpret<int32_t>(1 / max(total, 1.0F)), otherwise)));
    return reciprocals;
  }

  // out[query][column] is the sum of V[key][column] weights[key][query], over the query's total.
  void store_means(const Array& weights, const Array& reciprocals) const {
    const Expr key = blocks_.first() + DepthBlocks::index(1);
    const Expr column = strip * tile_.mr + row;
    store_tile(kernel_, destination_,
               {.shape = tile_,
                .rows = {strip * tile_.mr, kernel_[value_depth]},
                .columns = {first_query(panel), kernel_[queries]},
                .depth = blocks_.loops(1),
                .term = input(of_values)({column, key, grid_.item}) * weights({column_in(tile_), key, panel}),
                .corrected = [&](const Expr& sum) { return sum * reciprocals({column_in(tile_), panel}); }},
               {column, panel * tile_.nr() + column_in(tile_)}, DepthBlocks::block, blocks_.count);
  }

 private:
  static Result transposed_output(KernelBuilder& kernel) {
    return {.out = kernel.output(shape_of(kernel, of_output)),
            .at = [](const Cell& cell) { return std::vector{cell.row, cell.column, cell.item}; },
            .is_transposed = true};
  }

  [[nodiscard]] Array input(Matrix matrix) const {
    return kernel_.input(operands[matrix], shape_of(kernel_, matrix));
  }
  [[nodiscard]] Array array(const char* name, const Expr& rows) const {
    return kernel_.task_scratch(name, {tile_.nr(), round_up(rows, tile_.lanes), grid_.columns.most},
                                destination_.nest(), task);
  }
  [[nodiscard]] Loops panels(const Var& var) const {
    return {{{var, grid_.columns.most}}, {var < grid_.columns.count}};
  }
  [[nodiscard]] Expr first_query(const Var& var) const { return (grid_.columns.first + var) * tile_.nr(); }
  [[nodiscard]] Loops vectors_of_queries() const {
    return Loops{{{vec, tile_.vectors}}, {first_query(own_panel) + vec * tile_.lanes < kernel_[queries]}} +
           panels(own_panel);
  }

  // `source` has a row of `length` for each query. Spare lanes repeat the last query.
  void fill_by_transposing(const Array& target, const Array& source, const Expr& length,
                           const Expr& factor) const {
    const Var square("square");
    const Nest squares(target, Loops{{{square, ceil_div(length, tile_.lanes)}}} + vectors_of_queries());
    const Expr along = square * tile_.lanes + lane;
    const Expr query = min(first_query(own_panel) + vec * tile_.lanes + row, kernel_[queries] - 1);
    squares.store({block_loops(tile_.lanes)}, {column_in(tile_), square * tile_.lanes + row, own_panel},
                  factor * transposed(squares, tile_.lanes,
                                      load_or_zero(below(along, length, tile_.lanes),
                                                   source({along, query, grid_.item}))));
  }

  KernelBuilder& kernel_;
  TileShape tile_;
  DepthBlocks blocks_;  // Of the keys.
  TaskGrid grid_;
  Destination destination_;
};

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const Task each(kernel, schedule);
  const Array scores = each.scores();
  each.store_means(scores, each.exponentiate(scores));
}

const Algorithm query_panels{
    .name = "query_panels",
    .summary = "Holds the scores of a few queries at a time, and reads K and V in place.",
    .knobs = knobs,
    .estimate = estimate,
    .generate = generate,
    .phrases = {{"nc", "A task takes up to {0} queries."}, {"kc", "A block has up to {0} keys."}}};

}  // namespace

extern const Algorithms algorithms{.on_cpu = {&query_panels}};

}  // namespace tilesmith::attention
