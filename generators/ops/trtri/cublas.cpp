// Inversion by cuBLAS, which solves X A = I in the workspace. A launch then moves each X to its place. It
// serves the GPU's large matrices.
#include "generators/gpu/cublas.h"

#include "generators/gpu/thread_block.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/trtri/gpu_zeros.h"

namespace tilesmith::trtri {
namespace {

using Halide::cast;
using Halide::Int;

std::vector<Knob> knobs(const Key& /*key*/, const Machine& /*machine*/) { return {{"choice", {"0"}}}; }

std::optional<double> estimate(const Key& key, const Machine& /*machine*/, const Schedule& schedule) {
  return 4 * gpu::launch_overhead_cycles +
         gpu::cublas_cycles(schedule, {1.0 * key[n], 1.0 * key[n], 1.0 * key[n], 1.0 * key[batch]});
}

void generate(KernelBuilder& kernel, const Schedule& /*schedule*/) {
  const Matrices matrices(kernel);
  const int components = matrices.components;
  const int bytes = components * kernel.real().bytes();
  const Expr area = kernel.once(kernel[n] * kernel[n]);
  const Share items = gpu::Round(kernel, 1, kernel[batch], min(area, 1 << 25) * (bytes / 4) + 5).items;
  const Array zeros = find_zeros_on_gpu(kernel, matrices, items);
  const Loops each_component{{{component, components, Run::unrolled}}};
  const Expr own = gpu::element / area;
  const Expr line = gpu::element % area / kernel[n];
  const Expr index = gpu::element % kernel[n];

  const Shape shape{{components}, {items.most * area}};
  const Expr work = kernel.device_workspace(cast<int64_t>(items.most * area) * bytes);
  gpu::store_elements(kernel.output(shape, work), items.count * area, {component, gpu::element},
                      cast(kernel.real(), line == index && component == 0), each_component);

  const Expr list_bytes = cast<int64_t>(items.most) * int{sizeof(void*)};
  const Expr lists = kernel.device_workspace(2 * list_bytes);
  const Expr work_of_item =
      kernel.once(reinterpret<int64_t>(work)) + cast<int64_t>(gpu::element * area) * bytes;
  gpu::store_elements(kernel.output({{items.most}, {2}}, lists, Int(64)), items.count,
                      {gpu::element, component},
                      select(component == 0, matrices.address_of_a(items.first + gpu::element), work_of_item),
                      {{{component, 2, Run::unrolled}}});

  const Expr first = plus_bytes(address_of(Operand::x), cast<int64_t>(items.first) * kernel[stride_a] * bytes);
  // The members of a cuda::BlasSolve.
  kernel.call_in_rounds(
      "tilesmith_solve",
      {address_of_struct(
          {lists, plus_bytes(lists, list_bytes),
           select_address(matrices.is_listed, reinterpret(Halide::Handle(), Expr(uint64_t{0})), first), work,
           kernel[n], items.count, kernel[uplo], kernel[diag], kernel[lda], kernel[stride_a],
           Halide::cast<uint8_t>(kernel[type_field])})});

  const Nest moving(matrices.out, gpu::element_loops(items.count * area));
  const Place place = matrices.place(items.first + own, moving, gpu::thread);
  const Expr j = matrices.turned(line);
  const Expr c = matrices.turned(index);
  moving.store({each_component.loops, {zeros({own}) < 0, c < matrices.written(place.is_in_place(), j)}},
               Matrices::in_out(place, line, index * components + component),
               matrices.stored(j, c, kernel.input(work, shape)({component, gpu::element})));
}

}  // namespace

extern const Algorithm cublas{.name = "cublas",
                              .summary = "Solves X A = I with cuBLAS.",
                              .knobs = knobs,
                              .estimate = estimate,
                              .generate = generate};

}  // namespace tilesmith::trtri
