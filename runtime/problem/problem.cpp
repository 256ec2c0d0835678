#include "runtime/problem/problem.h"

#include "runtime/error.h"

namespace tilesmith {

std::span<const Operation* const> operations() {
#define ADDRESS(name) &name::operation(),
  static const std::array all{TILESMITH_OPERATIONS(ADDRESS)};
  return all;
}

int64_t span_of(const ts_tensor& tensor) {
  int64_t last = 0;
  for (int axis = 0; axis < tensor.rank; ++axis) last += (tensor.shape[axis] - 1) * tensor.strides[axis];
  return tensor.rank == 0 ? 0 : last + 1;
}

Tensors tensors_of(const Key& key) {
  Tensors tensors = operation_of(key).tensors(key);
  if (key[residual_field] != no_residual) tensors[Operand::residual] = tensors[Operand::out];
  return tensors;
}

PerOperand<int64_t> operand_bytes(const Key& key) {
  PerOperand<int64_t> bytes;
  std::ranges::transform(tensors_of(key).values, bytes.values.begin(), [&](const ts_tensor& tensor) {
    return span_of(tensor) * (tensor.type == TS_BYTE ? 1 : element_bytes(key));
  });
  return bytes;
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
