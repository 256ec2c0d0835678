// gemm, one row of C for each task. It reads B once for each row, so it suits only a few.
#include "generators/cost/tile_shape.h"
#include "generators/epilogue/destination.h"
#include "generators/loops/fold.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/gemm/definition.h"

namespace tilesmith::gemm {
namespace {

std::vector<Knob> knobs(const Key& key, const Machine& /*machine*/) {
  if (is_complex(key)) return {};
  return {numeric_knob("vectors", {8, 4, 1})};
}

std::optional<double> estimate(const Key& key, const Machine& machine, const Schedule& schedule) {
  const ProductSize size = size_of(key);
  const double vectors = knob_number(schedule, "vectors");
  // A multiply-add takes four cycles, and two start in each.
  const double step = std::max(4.0, vectors / 2);
  return size.batch * size.rows * blocks_of(size.columns, vectors * machine.lanes()) * size.depth * step;
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const int lanes = kernel.lanes();
  const int vectors = knob_number(schedule, "vectors");

  // The mathematics: C[y][x] is the sum of A[y][term] B[term][x].
  const Product product = define_product(kernel);
  const Var term("term");
  const Expr y = task % product.rows;
  const Expr item = task / product.rows;
  const Expr x = (panel * vectors + vec) * lanes + lane;
  const Expr is_inside = x < product.columns;
  const Expr a = product.left.read({y, term, item, truth(true)});
  const Expr b = product.right.read({x, term, item, is_inside});

  // The schedule: a task walks along its row, with a few vectors of accumulators.
  const Loop tasks{task, product.batch * product.rows, Run::parallel};
  const Loop panels{panel, ceil_div(product.columns, vectors * lanes)};
  const std::vector<Loop> accumulators{{lane, lanes, Run::vectorized}, {vec, vectors, Run::unrolled}};
  const ResultBlock own_row{.rows = {y, 1, 1}, .columns = {0, product.columns, product.columns}, .item = item};
  const Destination destination(kernel, product.result, needs_staging(product.result, false), lanes, own_row,
                                {{panels}}, {{tasks}});
  const Expr sum = folded(destination.nest(), accumulators, {{{term, product.depth}}}, a * b, Fold::sum);
  destination.store({accumulators, {is_inside}}, {0, x}, sum);
}

}  // namespace

extern const Algorithm rows{.name = "rows",
                            .summary = "Gives each task one row of the result.",
                            .knobs = knobs,
                            .estimate = estimate,
                            .generate = generate,
                            .phrases = {{"vectors", "A task holds {0} vector(s) of accumulators."}}};

}  // namespace tilesmith::gemm
