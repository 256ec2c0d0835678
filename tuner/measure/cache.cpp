#include "tuner/measure/cache.h"

#include "runtime/error.h"
#include "runtime/problem/line.h"

namespace tilesmith {

std::string_view to_text(Cache cache) { return cache == Cache::warm ? "warm" : "cold"; }

Cache parse_cache(std::string_view name) {
  for (const Cache cache : {Cache::warm, Cache::cold}) {
    if (lower_case(name) == to_text(cache)) return cache;
  }
  reject("the cache must be warm or cold, not {:?}", name);
}

void flush_from_caches(std::span<std::byte> bytes) {
  for (size_t offset = 0; offset < bytes.size(); offset += 64) {
    const std::byte* line = &bytes[offset];
#ifdef __aarch64__
    asm volatile("dc civac, %0" : : "r"(line) : "memory");
#else
    // The older instruction waits for each line on Intel's cores.
    if (__builtin_cpu_supports("clflushopt")) {
      asm volatile("clflushopt %0" : : "m"(*line));
    } else {
      asm volatile("clflush %0" : : "m"(*line));
    }
#endif
  }
  __sync_synchronize();
}

}  // namespace tilesmith
