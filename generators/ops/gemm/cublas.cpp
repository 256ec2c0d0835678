// gemm by cuBLAS. It serves untuned problems on the GPU, and is the kernel for the others to beat.
#include "generators/gpu/cublas.h"

#include "generators/ops/algorithm.h"
#include "generators/ops/gemm/definition.h"

namespace tilesmith::gemm {
namespace {

std::optional<double> estimate(const Key& key, const Machine& /*machine*/, const Schedule& schedule) {
  return gpu::cublas_cycles(schedule, size_of(key));
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const auto [a, b] = place_matrices(kernel);
  gpu::BlasCall call{.rows = kernel[m],
                     .columns = kernel[n],
                     .depth = kernel[k],
                     .batch = kernel[batch],
                     .a = {a.address, a.pitch, a.stride, kernel[trans_a]},
                     .b = {b.address, b.pitch, b.stride, kernel[trans_b]}};
  if (!may_have_epilogue(kernel)) {
    gpu::multiply_with_cublas(kernel, schedule, call, kernel.alpha(), kernel.beta(),
                              {address_of(Operand::out), kernel[ldc], kernel[stride_c]},
                              out_type(kernel.pattern().low));
    return;
  }
  const Result result = define_result(kernel);
  const auto [rows, items] = gpu::Round(kernel, kernel[m], kernel[batch], kernel[n]);
  const Expr first_item = Halide::cast<int64_t>(items.first);
  const Expr first_row = Halide::cast<int64_t>(rows.first) * select(kernel[trans_a] == int{plain}, a.pitch, 1);
  call.rows = rows.count;
  call.batch = items.count;
  call.a.address = plus_elements(a.address, first_item * a.stride + first_row, kernel.type_of(Operand::x));
  call.b.address = plus_elements(b.address, first_item * b.stride, kernel.type_of(Operand::y));
  gpu::multiply_with_epilogue(kernel, schedule, call, result, {rows.first, 0, items.first},
                              items.most * rows.most * kernel[n]);
}

}  // namespace

extern const Algorithm cublas{.name = "cublas",
                              .summary = "Calls cuBLAS.",
                              .knobs = gpu::cublas_knobs,
                              .estimate = estimate,
                              .generate = generate};
extern const Algorithm cublas_tf32{.name = "cublas_tf32",
                                   .summary = "Calls cuBLAS, with TF32.",
                                   .accuracy = Accuracy::tf32,
                                   .knobs = gpu::tf32_knobs,
                                   .estimate = estimate,
                                   .generate = generate};

}  // namespace tilesmith::gemm
