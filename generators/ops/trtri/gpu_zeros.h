#pragma once

#include "generators/loops/task_grid.h"
#include "generators/ops/trtri/definition.h"

namespace tilesmith::trtri {

// A launch that looks for zeros on the diagonals of the round's `items`, which the call then waits for and
// reports. Gives, by an item's place in the round, the index of its first zero, or -1.
Array find_zeros_on_gpu(KernelBuilder& kernel, const Matrices& matrices, const Share& items);

}  // namespace tilesmith::trtri
