// Batches of small matrices on the GPU. A thread block stages a few in shared memory, and each thread keeps one
// element of every line of X in its registers.
#include "generators/cost/tile_shape.h"
#include "generators/gpu/thread_block.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/trtri/gpu_zeros.h"

namespace tilesmith::trtri {
namespace {

using namespace gpu;
using Halide::MemoryType;

constexpr int largest = 32;

const Var line("line");
const Var term("term");

std::vector<Knob> knobs(const Key& key, const Machine& /*machine*/) {
  if (key[n] > largest) return {};
  Knob items = block_knob("items", {1, 2, 4, 8, 16, 32, 64, 128}, key[batch]);
  items.is_major = true;
  return {items};
}

std::optional<double> estimate(const Key& key, const Machine& /*machine*/, const Schedule& schedule) {
  const int items = knob_number(schedule, "items");
  const double floats = items * (key[n] * key[n] + 1.0) * element_bytes(key, Operand::x) / sizeof(float);
  return launch_cycles({.shape = {items * key[n], 1, reals_per_element(key), true},
                        .blocks = blocks_of(key[batch], items),
                        .stages = 1,
                        .steps_per_stage = key[n] * key[n] / 4.0,
                        .unroll = 1.0 * key[n],
                        .shared = floats,
                        .global = 2 * floats});
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const Matrices matrices(kernel);
  const Array zeros = find_zeros_on_gpu(kernel, matrices, {0, kernel[batch], kernel[batch]});
  const int items = knob_number(schedule, "items");
  const int side = static_cast<int>(kernel.most(kernel[n]));
  const int components = matrices.components;
  const Nest blocks(matrices.out, {{{block, ceil_div(kernel[batch], items), Run::gpu_blocks}}});

  const Expr c = thread % side;
  const Expr which = block * items + thread / side;
  const Loop threads{thread, items * side, Run::gpu_threads};
  const Loop each_component{component, components, Run::unrolled};
  const Loop lines{line, side, Run::unrolled};
  const Expr has_work = below(which, kernel[batch], items) && below(c, kernel[n], side);
  const Expr is_line = below(line, kernel[n], side);

  const Place place = matrices.place(min(which, kernel[batch] - 1), matrices.is_listed);

  // The diagonal is staged as its reciprocals. The spare element puts each matrix in other banks.
  const Array staged = blocks.scratch("staged", {components, side * side + 1, items}, block,
                                      MemoryType::GPUShared, kernel.real());
  const auto at = [&](const Expr& own, const Expr& j, const Expr& k) {
    return std::vector{own, j * side + k, thread / side};
  };
  const Nest staging(staged, {{threads}, {has_work}});
  staging.store({{each_component, lines}, {is_line, c < line}}, at(component, line, c),
                matrices.a(place, matrices.turned(line), matrices.turned(c) * components + component));
  staging.store(
      {{each_component}}, at(component, c, c),
      component_of(reciprocal(matrices.diagonal(place, matrices.turned(c))).or_one_if(matrices.is_unit)));

  // The element after the last line's holds the current line's sum.
  const Array x = blocks.scratch("x", {components, side + 1}, block, MemoryType::Register, kernel.real());
  const auto of_x = [&](const Expr& j) { return scalar_of(components, [&](int own) { return x({own, j}); }); };
  const Scalar element = scalar_of(components, [&](int own) { return staged(at(own, line, term)); });
  const Scalar identity =
      scalar_of(components, [&](int own) { return Halide::cast(kernel.real(), c == line && own == 0); });
  const auto so_far = scalar_of(components, [&](int own) {
    return select(term == 0, identity.component(own), of_x(side).component(own));
  });
  Nest(x, {{threads}, {has_work}})
      .store({{each_component, {term, side, Run::unrolled}, lines}, {is_line, term <= line}},
             {component, select(term < line, side, line)},
             select(term < line, component_of(so_far + element.scaled(-1) * of_x(term)),
                    component_of(so_far * element)));

  blocks.store({{each_component, lines, threads},
                {has_work, zeros({min(which, kernel[batch] - 1)}) < 0, is_line,
                 c < matrices.written(place.is_in_place(), line)}},
               Matrices::in_out(place, matrices.turned(line), matrices.turned(c) * components + component),
               matrices.stored(line, c, x({component, line})));
}

}  // namespace

extern const Algorithm gpu_small{
    .name = "small",
    .summary = "Stages a few matrices in shared memory, with a thread for each row of an inverse.",
    .knobs = knobs,
    .estimate = estimate,
    .generate = generate};

}  // namespace tilesmith::trtri
