#include "generators/gpu/cublas.h"

#include "generators/common/tile_shape.h"
#include "generators/gpu/thread_block.h"
#include "runtime/cuda/cublas.h"

namespace tilesmith::gpu {

using Halide::Internal::Call;

std::vector<Knob> cublas_knobs(const Key& /*key*/, const Machine& /*machine*/) {
  Knob choice{.name = "choice", .is_major = true};
  for (int place = 0; place <= cuda::blas_choices; ++place) choice.values.push_back(std::to_string(place));
  return {choice};
}

double cublas_cycles(const Schedule& schedule, const ProductSize& size) {
  const double padded = blocks_of(size.rows, 32) * blocks_of(size.columns, 32) * 32 * 32;
  const double cycles =
      1.2 * (launch_overhead_cycles + size.batch * padded * size.depth / multiply_adds_per_cycle);
  return cycles * (1 + 0.04 * knob_number(schedule, "choice")) / (schedule.word == "cublas_tf32" ? 2 : 1);
}

void multiply_with_cublas(KernelBuilder& kernel, const Schedule& schedule, const Product& product,
                          const Matrix& a, const Matrix& b, const Matrix& c) {
  const int choice = knob_number(schedule, "choice");
  const auto flag = [](const Expr& condition) { return select(condition, 1, 0); };
  // The members of a cuda::BlasProduct.
  const Expr description = Call::make(
      Halide::Handle(), Call::make_struct,
      {a.address, b.address, c.address, product.rows, product.columns, product.depth, product.batch,
       flag(a.is_transposed), a.pitch, a.stride, flag(b.is_transposed), b.pitch, b.stride, c.pitch, c.stride,
       product.alpha, product.beta, choice, static_cast<int>(schedule.word == "cublas_tf32")},
      Call::Intrinsic);
  kernel.end_rounds_with(
      "tilesmith_cublas",
      {description, kernel.device_workspace(Expr(choice == 0 ? 0 : cuda::blas_workspace_bytes))});
}

}  // namespace tilesmith::gpu
