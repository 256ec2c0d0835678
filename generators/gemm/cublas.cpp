// gemm by cuBLAS. It serves untuned problems on the GPU, and is the kernel for the others to beat.
#include "generators/gpu/cublas.h"

#include "generators/gemm/definition.h"

namespace tilesmith::gemm {
namespace {

std::optional<double> estimate(const Key& key, const Machine& /*machine*/, const Schedule& schedule) {
  return gpu::cublas_cycles(schedule, size_of(key));
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  gpu::BlasCall call{
      .rows = kernel[m],
      .columns = kernel[n],
      .depth = kernel[k],
      .batch = kernel[batch],
      .a = {address_of(Operand::x), kernel[lda], kernel[stride_a], kernel[trans] >= trans_field(true, false)},
      .b = {address_of(Operand::y), kernel[ldb], kernel[stride_b],
            kernel[trans] % trans_field(true, false) != 0},
      .alpha = kernel.alpha()};
  if (!may_have_ending(kernel)) {
    gpu::multiply_with_cublas(kernel, schedule, call, kernel.beta(),
                              {address_of(Operand::out), kernel[ldc], kernel[stride_c]});
    return;
  }
  const Result result = define_result(kernel);
  const auto [rows, items] = gpu::Round(kernel, kernel[m], kernel[batch], kernel[n]);
  const Expr first_item = Halide::cast<int64_t>(items.first);
  call.rows = rows.count;
  call.batch = items.count;
  call.a.address =
      address_of(Operand::x, first_item * call.a.stride + Halide::cast<int64_t>(rows.first) *
                                                              select(call.a.is_transposed, 1, call.a.pitch));
  call.b.address = address_of(Operand::y, first_item * call.b.stride);
  gpu::multiply_and_end(kernel, schedule, call, result, {rows.first, 0, items.first},
                        items.most * rows.most * kernel[n]);
}

}  // namespace

extern const Algorithm cublas{
    .name = "cublas", .knobs = gpu::cublas_knobs, .estimate = estimate, .generate = generate};
extern const Algorithm cublas_tf32{.name = "cublas_tf32",
                                   .accuracy = Accuracy::tf32,
                                   .knobs = gpu::cublas_knobs,
                                   .estimate = estimate,
                                   .generate = generate};

}  // namespace tilesmith::gemm
