#include "tuner/system/target.h"

#include <cpuinfo.h>
#include <fmt/format.h>
#include <unistd.h>

#include "runtime/cpu.h"

namespace tilesmith {
namespace {

const cpuinfo_processor& processor() {
  if (!cpuinfo_initialize()) throw std::runtime_error("cannot identify this CPU");
  return *cpuinfo_get_processor(0);
}

}  // namespace

std::string Target::name() const {
  return fmt::format("{}, {}, {} thread{}", cpu, to_text(isa), threads, threads == 1 ? "" : "s");
}

// Virtual machines often hide the model's name, so its signature tells generations apart.
std::string host_cpu() { return fmt::format("{} ({:x})", processor().package->name, processor().core->cpuid); }

Machine host_machine(const Target& target) {
  Machine machine{.isa = target.isa, .threads = target.threads};
  if (const cpuinfo_cache* cache = processor().cache.l1d) machine.l1_bytes = cache->size;
  if (const cpuinfo_cache* cache = processor().cache.l2) machine.l2_bytes = cache->size;
  return machine;
}

int64_t host_memory_bytes() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

}  // namespace tilesmith
