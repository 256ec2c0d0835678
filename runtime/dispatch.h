#pragma once

#include "runtime/kernel.h"
#include "runtime/problem/problem.h"

namespace tilesmith {

bool can_serve(const Eligibility& kernel, const Problem& problem, Isa isa);

// The problem's tuned kernel for the best instruction set and the nearest thread count, or else the first
// generic kernel that serves it. Throws if there is none.
const KernelEntry& choose_kernel(const KernelTable& table, const Problem& problem, Isa isa, int threads);

}  // namespace tilesmith
