#include "runtime/cpu.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "runtime/cgroup.h"
#include "runtime/error.h"
#include "runtime/host_openmp.h"
#include "runtime/problem/line.h"

namespace tilesmith {
namespace {

struct NamedIsa {
  Isa isa;
  std::string_view name;
};
constexpr std::array<NamedIsa, 6> isa_names{{{Isa::avx512 | Isa::avx512_bf16, "avx512_bf16"},
                                             {Isa::avx512, "avx512"},
                                             {Isa::avx2, "avx2"},
                                             {Isa::baseline, "baseline"},
                                             {Isa::neon, "neon"},
                                             {Isa::cuda, "cuda"}}};

int affinity_cpus() {
  std::array<cpu_set_t, 8> allowed{};  // Linux allows no more CPUs than these hold.
  sched_getaffinity(getpid(), sizeof allowed, allowed.data());
  return CPU_COUNT_S(sizeof allowed, allowed.data());
}

// What OpenMP would take, had it been loaded.
int threads_without_openmp() {
  return std::min(count_in_environment("OMP_NUM_THREADS").value_or(affinity_cpus()),
                  count_in_environment("OMP_THREAD_LIMIT").value_or(max_threads));
}

int quota() {
  static const auto cpus = static_cast<int>(std::min<int64_t>(cgroup_cpus(), max_threads));
  return cpus;
}

}  // namespace

std::string_view to_text(Isa isa) {
  return std::ranges::find_if(isa_names, [=](const NamedIsa& known) { return can_run(isa, known.isa); })->name;
}

Isa parse_isa(std::string_view name) {
  for (const NamedIsa& known : isa_names) {
    if (lower_case(name) == known.name) return known.isa;
  }
  reject("the instruction set must be avx512_bf16, avx512, avx2, baseline, neon or cuda, not {:?}", name);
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

Isa with_host_extensions(Isa tier) {
#ifdef __x86_64__
  if (tier == Isa::avx512 && __builtin_cpu_supports("avx512bf16") && __builtin_cpu_supports("avx512vnni") &&
      __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2") &&
      __builtin_cpu_supports("avx512ifma") && __builtin_cpu_supports("avx512bitalg") &&
      __builtin_cpu_supports("avx512vpopcntdq") && __builtin_cpu_supports("gfni"))
    return tier | Isa::avx512_bf16;
#endif
  return tier;
}

std::optional<int> count_in_environment(const char* variable) {
  const char* text = std::getenv(variable);
  const int64_t count = text == nullptr ? 0 : std::strtoll(text, nullptr, 10);
  return count > 0 ? std::optional(static_cast<int>(std::min<int64_t>(count, max_threads))) : std::nullopt;
}

int allowed_cpus() {
  const std::optional<cpu_set_t> places = host_openmp::places();
  return std::clamp(places ? CPU_COUNT(&*places) : affinity_cpus(), 1, quota());
}

int usable_cpus() {
  static const int otherwise = threads_without_openmp();
  return std::clamp(host_openmp::threads().value_or(otherwise), 1, quota());
}

}  // namespace tilesmith
