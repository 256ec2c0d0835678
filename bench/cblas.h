#pragma once

#include "bench/contestant.h"
#include "runtime/include/tilesmith.h"
#include "runtime/problem/element.h"
#include "runtime/problem/gemm.h"

namespace tilesmith::bench {

inline std::string gemm_name(const char* prefix, const Key& key) {
  return std::string(prefix) + "sdcz"[key[type_field]] + "gemm";
}

}  // namespace tilesmith::bench
