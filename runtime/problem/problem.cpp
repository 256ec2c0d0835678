#include "runtime/problem/problem.h"

#include "runtime/error.h"
#include "runtime/problem/conv.h"
#include "runtime/problem/gemm.h"
#include "runtime/problem/gemm_bin.h"
#include "runtime/problem/trtri.h"

namespace tilesmith {

std::span<const Operation* const> operations() {
  static const std::array all{&gemm::operation(), &conv::operation(), &gemm_bin::operation(),
                              &trtri::operation()};
  static_assert(gemm::id == 0 && conv::id == 1 && gemm_bin::id == 2 && trtri::id == 3);
  return all;
}

int64_t span_of(const ts_tensor& tensor) {
  int64_t last = 0;
  for (int axis = 0; axis < tensor.rank; ++axis) last += (tensor.shape[axis] - 1) * tensor.strides[axis];
  return tensor.rank == 0 ? 0 : last + 1;
}

Operands operands_of(const Key& key) {
  const auto bytes = [&](const ts_tensor& tensor) {
    return span_of(tensor) * (tensor.type == TS_BYTE ? 1 : element_bytes(key));
  };
  const auto [x, y, out, weights, bias] = operation_of(key).tensors(key);
  return {bytes(x), bytes(y), bytes(out), bytes(weights), bytes(bias)};
}

void check_in_place(const Key& key) {
  const auto need = operation_of(key).in_place_need;
  if (need != nullptr && need(key) != nullptr)
    throw Error(TS_INVALID_SIZE, fmt::format("in place, {}", need(key)));
}

int64_t element_count(std::string_view what, std::initializer_list<int64_t> sizes, int64_t limit) {
  int64_t count = 1;
  for (const int64_t size : sizes) {
    if (__builtin_mul_overflow(count, size, &count) || count > limit) {
      unsupported("{} is too large: the limit is {} elements", what, limit);
    }
  }
  return count;
}

}  // namespace tilesmith
