#pragma once

#include <string_view>

#include "runtime/kernel.h"

namespace tilesmith {

inline constexpr std::array all_isas{Isa::avx512, Isa::avx2, Isa::baseline, Isa::neon, Isa::cuda};
inline constexpr int max_threads = 1024;

std::string_view to_text(Isa isa);
Isa parse_isa(std::string_view name);

// The best tier that both the CPU and the operating system support.
Isa host_isa();

// OpenMP's default, which follows the affinity mask and OMP_NUM_THREADS, held to the container's CPU quota.
int usable_cpus();

}  // namespace tilesmith
