#pragma once

#include "generators/matmul/blocking.h"

namespace tilesmith {

// Packs both operands of a blocked product for paired sums. Each
// depth block has its own magnitudes.
void multiply_in_pairs(const Blocking& blocks, const Schedule& schedule, MicroKernel& sum);

}  // namespace tilesmith
