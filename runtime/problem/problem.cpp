#include "runtime/problem/problem.h"

#include "runtime/error.h"

namespace tilesmith {

std::span<const Operation* const> operations() {
#define ADDRESS(name) &name::operation(),
  static const std::array all{TILESMITH_OPERATIONS(ADDRESS)};
  return all;
}

ts_tensor dense_tensor(std::initializer_list<int64_t> shape) {
  ts_tensor tensor{.rank = static_cast<int>(shape.size())};
  std::ranges::copy(shape, tensor.shape);
  for (int64_t axis = tensor.rank - 1, step = 1; axis >= 0; step *= tensor.shape[axis--])
    tensor.strides[axis] = step;
  return tensor;
}

int64_t span_of(const ts_tensor& tensor) {
  int64_t last = 0;
  for (int axis = 0; axis < tensor.rank; ++axis) last += (tensor.shape[axis] - 1) * tensor.strides[axis];
  return tensor.rank == 0 ? 0 : last + 1;
}

Tensors tensors_of(const Key& key) {
  Tensors tensors = operation_of(key).tensors(key);
  if (key[residual_field] != no_residual) tensors[Operand::residual] = tensors[Operand::out];
  for (size_t i = 0; i < tensors.values.size(); ++i) {
    if (ts_type& type = tensors.values[i].type; type != TS_BYTE)
      type = public_type(operand_type(key, static_cast<Operand>(i)));
  }
  return tensors;
}

PerOperand<int64_t> operand_bytes(const Key& key) {
  PerOperand<int64_t> bytes;
  const Tensors tensors = tensors_of(key);
  for (size_t i = 0; i < tensors.values.size(); ++i) {
    const ts_tensor& tensor = tensors.values[i];
    bytes.values[i] =
        span_of(tensor) * (tensor.type == TS_BYTE ? 1 : element_bytes(key, static_cast<Operand>(i)));
  }
  return bytes;
}

int64_t input_bytes(const Key& key) {
  const PerOperand<int64_t> bytes = operand_bytes(key);
  return bytes[Operand::x] + bytes[Operand::y] + bytes[Operand::z] + bytes[Operand::mask];
}

void finish_types(Key& key) {
  const Operation& operation = operation_of(key);
  const ElementType input = input_type(key);
  if (std::ranges::count(operation.types, input) == 0) {
    std::vector<std::string_view> taken;
    taken.reserve(operation.types.size());
    for (const ElementType type : operation.types) taken.push_back(type_words[type]);
    unsupported("type={} is not supported: {} takes only type={}", type_words[input], operation.name,
                fmt::join(taken, ", "));
  }
  if (out_type(key) == input) key[out_type_field] = 0;
  if (out_type(key) != input && out_type(key) != accumulator_for(input)) {
    unsupported("out_type={} is not supported: with type={} it must be {}{}", type_words[out_type(key)],
                type_words[input], type_words[input], is_16_bit(input) ? " or f32" : "");
  }
}

std::optional<Problem> on_zeros(Problem problem) {
  const Key& key = problem.key;
  const auto without_inputs = operation_of(key).without_inputs;
  if (without_inputs == nullptr || (!has_epilogue(key) && can_sum_in_output(key))) return std::nullopt;
  problem.key = without_inputs(key);
  return problem;
}

void check_in_place(const Key& key) {
  const auto need = operation_of(key).in_place_need;
  if (need != nullptr && need(key) != nullptr)
    throw Error(TS_INVALID_SIZE, fmt::format("in place, {}", need(key)));
}

void check_groups(int32_t channels, int32_t filters, int32_t groups) {
  for (const auto& [name, count] : {std::pair("c", channels), {"filters", filters}}) {
    if (count % groups != 0) reject("{}={} is not divisible by groups={}", name, count, groups);
  }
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
