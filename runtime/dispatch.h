#pragma once

#include "runtime/kernel.h"
#include "runtime/problem/problem.h"

namespace tilesmith {

// For a range, whether it serves every size.
bool can_serve(const Eligibility& kernel, const Problem& problem, Isa isa);

// The problem's tuned kernel for the best instruction set, the nearest thread count and the narrowest range, or
// else the generic kernel that its selector expects to be fastest among those that serve it. Throws if there is
// none. With a `packer`, only a kernel that can read the weights as that one packs them will do.
const KernelEntry& choose_kernel(const KernelTable& table, const Problem& problem, Isa isa, int threads,
                                 const KernelEntry* packer = nullptr);

}  // namespace tilesmith
