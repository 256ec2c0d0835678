// The limits that a container or a cluster's scheduler puts on this process.
#pragma once

#include <cstdint>

namespace tilesmith {

// Each is the tightest of the process's group and its parents, or INT64_MAX if they have none.
int64_t cgroup_cpus();  // Rounded up.
int64_t cgroup_memory_bytes();

}  // namespace tilesmith
