// Where a timed call finds its weights.
#pragma once

#include <span>

#include "runtime/problem/problem.h"

namespace tilesmith {

enum class Cache : uint8_t {
  warm,  // Where the same call left them.
  cold   // In memory, as in a network whose other layers have run since.
};
inline constexpr Cache default_cache = Cache::warm;

std::string_view to_text(Cache cache);
Cache parse_cache(std::string_view name);

// Only weights on the CPU are ever timed cold.
inline Cache cache_for(const Key& key, Cache wanted) {
  return is_on_gpu(key) || !has_weights(key) ? Cache::warm : wanted;
}

// Takes the bytes out of every core's caches.
void flush_from_caches(std::span<std::byte> bytes);

}  // namespace tilesmith
