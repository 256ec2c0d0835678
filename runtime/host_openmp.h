// The OpenMP runtime that the application has loaded, if any. The library follows its settings, but never loads
// one: that would pin the application's first thread, and displace a copy that the application brings along.
// Nor does it run a region: that can end threads that hold the application's data, or hang the child of a fork.
#pragma once

#include <sched.h>

#include <optional>

namespace tilesmith::host_openmp {

// Looks for it, unless it has been found. Until then, the rest answer as if there were none.
void find();

// What a parallel region would get now.
std::optional<int> threads();

bool is_in_parallel_region();

// The CPUs of all its places, if it binds threads. The calling thread is then held to only one of them.
std::optional<cpu_set_t> places();

}  // namespace tilesmith::host_openmp
