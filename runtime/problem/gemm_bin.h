#pragma once

#include "runtime/problem/gemm.h"

// Row-major C += A B, where each element of A is a byte: zero means -1, and any other +1. Its key has gemm's
// fields.
namespace tilesmith::gemm_bin {

inline constexpr int32_t id = 2;

const Operation& operation();

}  // namespace tilesmith::gemm_bin
