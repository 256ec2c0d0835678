// The one list of operations. Each name is a namespace, which supplies:
//
//   operation()  in runtime/problem/NAME.cpp: its keys and its operands
//   algorithms   in generators/ops/NAME/algorithms.cpp
//   tester       in tuner/verify/NAME_case.cpp: its test inputs, its reference and its measure of error
#pragma once

#include <cstdint>

// clang-format off
#define TILESMITH_OPERATIONS(EACH) \
  EACH(gemm) EACH(conv) EACH(gemm_bin) EACH(trtri) EACH(pool) EACH(scale) EACH(upsample) EACH(attention) \
  EACH(conv3d) EACH(conv_transpose)
// clang-format on

namespace tilesmith {

#define TILESMITH_ENUMERATOR(name) name,
enum class OperationId : uint8_t { TILESMITH_OPERATIONS(TILESMITH_ENUMERATOR) };

struct Operation;
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILESMITH_DECLARE(name)                                       \
  namespace name {                                                    \
  inline constexpr auto id = static_cast<int32_t>(OperationId::name); \
  const Operation& operation();                                       \
  }
// NOLINTEND(bugprone-macro-parentheses)
TILESMITH_OPERATIONS(TILESMITH_DECLARE)

}  // namespace tilesmith
