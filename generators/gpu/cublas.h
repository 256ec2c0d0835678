// cuBLAS as a step of a kernel.
#pragma once

#include "generators/loops/kernel_builder.h"
#include "generators/loops/task_grid.h"
#include "generators/matmul/product.h"

namespace tilesmith::gpu {

// A row-major matrix on the device. Strides are in elements.
struct Matrix {
  Expr address;
  Expr pitch;
  Expr stride;
  Expr operation = 0;  // 1 or true to transpose it, and 2 to conjugate it as well.
};

// The one knob, `choice`: 0 for cuBLAS's own algorithm, or a place in cuBLASLt's ranking.
std::vector<Knob> cublas_knobs(const Key& key, const Machine& machine);
std::vector<Knob> tf32_knobs(const Key& key, const Machine& machine);
double cublas_cycles(const Schedule& schedule, const ProductSize& size);

struct BlasCall {
  Expr rows, columns, depth, batch;
  Matrix a, b;
};

// Makes the call once a round.
void multiply_with_cublas(KernelBuilder& kernel, const Schedule& schedule, const BlasCall& call,
                          const Scalar& alpha, const Scalar& beta, const Matrix& c, ElementType c_type);

// The same into the workspace, from where a launch applies the epilogue. The call's first sum is the result's
// `corner`.
void multiply_with_epilogue(KernelBuilder& kernel, const Schedule& schedule, const BlasCall& call,
                            const Result& result, const Cell& corner, const Expr& most_sums);

// The current round's part of a batch of `length`-long axes: several whole items, or a part of the axes of a
// few.
struct Round {
  // Each step along an axis takes `floats` of workspace. If `together` is more than 1, each round takes just
  // that many items.
  Round(KernelBuilder& kernel, const Expr& length, const Expr& batch, const Expr& floats,
        const Expr& together = 1);

  Share along;
  Share items;
};

}  // namespace tilesmith::gpu
