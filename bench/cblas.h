#pragma once

#include "bench/contestant.h"
#include "runtime/include/tilesmith.h"
#include "runtime/problem/element.h"
#include "runtime/problem/gemm.h"

namespace tilesmith::bench {

// How CBLAS passes a scalar of this type.
template <typename Element>
auto passed(const Element& scalar) {
  if constexpr (std::is_floating_point_v<Element>) {
    return scalar;
  } else {
    return static_cast<const void*>(&scalar);
  }
}

inline std::string gemm_name(const char* prefix, const Key& key) { return std::string(prefix) + "sdcz"[key[type_field]] + "gemm"; }

}  // namespace tilesmith::bench
