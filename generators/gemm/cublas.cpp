// gemm by cuBLAS. It serves untuned problems on the GPU, and is the kernel for the others to beat.
#include "generators/gpu/cublas.h"

#include "generators/gemm/definition.h"

namespace tilesmith::gemm {
namespace {

std::optional<double> estimate(const Key& key, const Machine& /*machine*/, const Schedule& schedule) {
  return gpu::cublas_cycles(schedule, size_of(key));
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  gpu::multiply_with_cublas(
      kernel, schedule,
      {.rows = kernel[m],
       .columns = kernel[n],
       .depth = kernel[k],
       .batch = kernel[batch],
       .alpha = kernel.alpha(),
       .beta = kernel.beta()},
      {address_of(Operand::x), kernel[lda], kernel[stride_a], kernel[trans] >= trans_field(true, false)},
      {address_of(Operand::y), kernel[ldb], kernel[stride_b], kernel[trans] % trans_field(true, false) != 0},
      {address_of(Operand::out), kernel[ldc], kernel[stride_c]});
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
