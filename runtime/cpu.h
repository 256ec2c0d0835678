#pragma once

#include <optional>
#include <string_view>

#include "runtime/kernel.h"

namespace tilesmith {

inline constexpr std::array all_isas{Isa::avx512, Isa::avx2, Isa::baseline, Isa::neon, Isa::cuda};
inline constexpr int max_threads = 1024;

std::string_view to_text(Isa isa);
Isa parse_isa(std::string_view name);

// The best tier that both the CPU and the operating system support.
Isa host_isa();
// A tier that this CPU can run, with the extensions of it that the CPU has.
Isa with_host_extensions(Isa tier);
inline Isa host_features() { return with_host_extensions(host_isa()); }

// The positive number that the variable begins with, up to max_threads.
std::optional<int> count_in_environment(const char* variable);

// Those of the affinity mask, held to the container's CPU quota.
int allowed_cpus();

// The default count of threads: as many as OpenMP would take, held to that quota.
int usable_cpus();

}  // namespace tilesmith
