#include "generators/ops/trtri/gpu_zeros.h"

#include "generators/gpu/thread_block.h"

namespace tilesmith::trtri {

Array find_zeros_on_gpu(KernelBuilder& kernel, const Matrices& matrices, const Share& items) {
  const Expr address = kernel.device_workspace(Halide::cast<int64_t>(items.most) * int{sizeof(int32_t)});
  const Nest nest(kernel.output({{items.most}}, address, Halide::Int(32)), gpu::element_loops(items.count));
  const Expr which = items.first + gpu::element;
  nest.store({}, {gpu::element},
             matrices.first_zero(matrices.place(which, nest, gpu::thread), nest, gpu::thread));
  kernel.call_in_rounds("tilesmith_report_zeros", {address_of(Operand::info), address, items.first,
                                                   select(matrices.is_unit, 0, items.count)});
  return kernel.input(address, {{items.most}}, Halide::Int(32));
}

}  // namespace tilesmith::trtri
