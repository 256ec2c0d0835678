// A micro-kernel's accumulators on their way to a Destination.
#pragma once

#include "generators/epilogue/destination.h"
#include "generators/matmul/register_tile.h"

namespace tilesmith {

// Defines the result with a register tile, which adds one of `parts` parts to each sum.
void store_tile(const KernelBuilder& kernel, const Destination& destination, MicroKernel sum,
                const Offset& offset, const Expr& part = 0, const Expr& parts = 1);

}  // namespace tilesmith
