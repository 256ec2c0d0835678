#pragma once

#include "bench/contestant.h"
#include "runtime/include/tilesmith.h"
#include "runtime/problem/element.h"
#include "runtime/problem/gemm.h"

namespace tilesmith::bench {

inline std::string typed_name(const char* prefix, const Key& key, const char* routine) {
  return std::string(prefix) + "sdcz"[key[type_field]] + routine;
}

}  // namespace tilesmith::bench
