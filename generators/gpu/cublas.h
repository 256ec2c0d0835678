// cuBLAS as a step of a kernel.
#pragma once

#include "generators/common/kernel_builder.h"
#include "generators/common/product.h"

namespace tilesmith::gpu {

// A row-major matrix on the device. Strides are in elements.
struct Matrix {
  Expr address;
  Expr pitch;
  Expr stride;
  Expr is_transposed = Halide::Internal::const_false();
};

// The one knob, `choice`: 0 for cuBLAS's own algorithm, or a place in cuBLASLt's ranking.
std::vector<Knob> cublas_knobs(const Key& key, const Machine& machine);
double cublas_cycles(const Schedule& schedule, const ProductSize& size);

// Ends each of the kernel's rounds with a product of the sizes and scalars of `product`.
void multiply_with_cublas(KernelBuilder& kernel, const Schedule& schedule, const Product& product,
                          const Matrix& a, const Matrix& b, const Matrix& c);

}  // namespace tilesmith::gpu
