#include "tuner/system/target.h"

#include <fmt/format.h>
#include <unistd.h>

#include <fstream>
#include <map>

#include "runtime/cgroup.h"
#include "runtime/cpu.h"
#include "runtime/cuda/resources.h"
#include "runtime/error.h"

namespace tilesmith {

std::string Target::name() const {
  if (isa == Isa::cuda) return processor + ", cuda";
  return fmt::format("{}, {}, {} thread{}", processor, to_text(isa), threads, threads == 1 ? "" : "s");
}

std::string host_cpu() {
  std::ifstream file("/proc/cpuinfo");
  std::map<std::string, std::string> first;
  for (std::string name, value; std::getline(file >> std::ws, name, ':') && std::getline(file, value);) {
    first.emplace(name.substr(0, name.find('\t')), value.substr(std::min<size_t>(1, value.size())));
  }
  if (first.contains("CPU part"))
    return fmt::format("Arm ({}, {})", first["CPU implementer"], first["CPU part"]);
  // Virtual machines often hide the model's name, so its numbers tell generations apart.
  return fmt::format("{} ({}.{})", first["model name"], first["cpu family"], first["model"]);
}

Target gpu_target() { return {cuda::current_device_name(), Isa::cuda, 1}; }

bool is_here(const Target& target) try {
  if (target.isa == Isa::cuda) return target == gpu_target();
  static const std::string cpu = host_cpu();
  return target.processor == cpu && can_run(host_isa(), target.isa);
} catch (const Error&) {  // There is no GPU.
  return false;
}

Isa features_of(const Target& target) {
  return target.isa != Isa::cuda && is_here(target) ? with_host_extensions(target.isa) : target.isa;
}

int host_threads() { return std::min(usable_cpus(), allowed_cpus()); }

bool can_time_here(const Target& target) { return is_here(target) && target.threads <= allowed_cpus(); }

Machine host_machine(const Target& target) {
  Machine machine{.isa = features_of(target), .threads = target.threads};
  if (const int64_t bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0)
    machine.l1_bytes = static_cast<double>(bytes);
  if (const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0)
    machine.l2_bytes = static_cast<double>(bytes);
#ifdef __x86_64__
  machine.has_add_pipes = __builtin_cpu_is("amd");
  machine.halves_vectors = target.isa == Isa::avx512 && __builtin_cpu_is("amdfam19h");
#endif
  return machine;
}

int64_t default_memory_limit() {
  return std::min(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), cgroup_memory_bytes()) / 4 * 3;
}

}  // namespace tilesmith
