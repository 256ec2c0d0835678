#include "runtime/cpu.h"

#include <omp.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "runtime/error.h"
#include "runtime/problem/line.h"

namespace tilesmith {
namespace {

// The tightest cgroup v2 quota on this process or a parent group, in whole CPUs.
int cpu_quota() {
  std::ifstream memberships("/proc/self/cgroup");
  std::string line;
  while (std::getline(memberships, line) && !line.starts_with("0::/")) {
  }
  int64_t cpus = max_threads;
  for (std::filesystem::path group = line.empty() ? "" : line.substr(4);; group = group.parent_path()) {
    int64_t quota = 0;
    int64_t period = 0;
    if (std::ifstream("/sys/fs/cgroup" / group / "cpu.max") >> quota >> period) {
      cpus = std::min(cpus, (quota + period - 1) / period);
    }
    if (!group.has_relative_path()) return static_cast<int>(cpus);
  }
}

}  // namespace

std::string_view to_text(Isa isa) {
  constexpr std::array names{"baseline", "avx2", "avx512", "neon", "cuda"};
  return names[static_cast<size_t>(isa)];
}

Isa parse_isa(std::string_view name) {
  for (const Isa isa : all_isas) {
    if (lower_case(name) == to_text(isa)) return isa;
  }
  reject("the instruction set must be avx512, avx2, baseline, neon or cuda, not {:?}", name);
}

Isa host_isa() {
#ifdef __aarch64__
  return Isa::neon;
#else
  __builtin_cpu_init();  // The application may call from a static constructor that runs before libgcc's.
  if (__builtin_cpu_supports("x86-64-v4")) return Isa::avx512;
  return __builtin_cpu_supports("x86-64-v3") ? Isa::avx2 : Isa::baseline;
#endif
}

int usable_cpus() {
  static const int quota = cpu_quota();
  return std::clamp(omp_get_max_threads(), 1, quota);
}

}  // namespace tilesmith
