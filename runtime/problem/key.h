#pragma once

#include <array>
#include <cstdint>

namespace tilesmith {

// Everything that a kernel may depend on, as plain numbers. Field 0 is the operation's index; each operation
// names the rest, but for those below.
using Key = std::array<int32_t, 48>;

// The type of the inputs and the weights. A complex element is two reals, the real part first.
inline constexpr int type_field = 44;
enum ElementType : uint8_t { f32, f64, c32, c64, bf16, f16 };
constexpr int bytes_of(ElementType type) { return std::array{4, 8, 8, 16, 2, 2}[type]; }
constexpr bool is_16_bit(ElementType type) { return bytes_of(type) == 2; }
constexpr bool has_doubles(int type) { return type == f64 || type == c64; }
constexpr ElementType accumulator_for(ElementType input) { return is_16_bit(input) ? f32 : input; }
constexpr ElementType input_type(const Key& key) { return static_cast<ElementType>(key[type_field]); }

// The type of the output, the bias and the residual, plus one. Zero stands for the inputs' type.
inline constexpr int out_type_field = 43;
constexpr ElementType out_type(const Key& key) {
  return key[out_type_field] == 0 ? input_type(key) : static_cast<ElementType>(key[out_type_field] - 1);
}

constexpr bool can_sum_in_output(const Key& key) { return out_type(key) == accumulator_for(input_type(key)); }

// These describe the accumulators.
constexpr bool is_complex(const Key& key) { return key[type_field] == c32 || key[type_field] == c64; }
constexpr int reals_per_element(const Key& key) { return is_complex(key) ? 2 : 1; }
constexpr bool is_double(const Key& key) { return has_doubles(key[type_field]); }
constexpr int real_bytes(const Key& key) { return is_double(key) ? 8 : 4; }

// What follows the sums. Zero means none of each. The operation says what its bias lies along.
inline constexpr int bias_field = 42;
inline constexpr int act_field = 45;
// Patterns take ranges of these, and the first four have short formulas.
enum class Act : uint8_t { none, relu, leaky, clip, silu, hardswish, mish, gelu, gelu_tanh, sigmoid };
constexpr bool is_smooth(Act act) { return act > Act::clip; }
inline constexpr int residual_field = 46;
enum Residual : uint8_t { no_residual, before_act, after_act };

constexpr bool has_epilogue(const Key& key) {
  return key[bias_field] != 0 || key[act_field] != 0 || key[residual_field] != no_residual;
}

// The leaky slope; the clip's low and high; or what a smooth activation is multiplied by, and what is then
// added.
using ActValues = std::array<double, 2>;

inline constexpr int device_field = 47;
enum Device : uint8_t { on_cpu, on_cuda };
constexpr bool is_on_gpu(const Key& key) { return key[device_field] == on_cuda; }

constexpr bool gpu_takes_epilogue(const Key& key) {
  return !has_epilogue(key) || accumulator_for(input_type(key)) == f32;
}

// What a call passes to a kernel. An operation's `tensors` say which of those before `info` it takes.
enum class Operand : uint8_t {
  x,
  y,
  out,
  residual,  // Laid out as `out`.
  weights,
  bias,
  z,
  mask,
  info,  // One int64_t. As in LAPACK, a kernel says there where its operation is undefined.
  list   // If it is given, it equals `out`, and that and `x` are arrays of the addresses of the batch's items.
};

constexpr ElementType operand_type(const Key& key, Operand operand) {
  const bool is_factor = operand == Operand::x || operand == Operand::y || operand == Operand::weights;
  return is_factor ? input_type(key) : out_type(key);
}
constexpr int element_bytes(const Key& key, Operand operand) { return bytes_of(operand_type(key, operand)); }

template <typename Value>
struct PerOperand {
  std::array<Value, static_cast<size_t>(Operand::list) + 1> values{};

  Value& operator[](Operand operand) { return values[static_cast<size_t>(operand)]; }
  const Value& operator[](Operand operand) const { return values[static_cast<size_t>(operand)]; }
};

// The keys that a kernel serves. A field whose ends are equal is compiled into the kernel.
struct Pattern {
  Key low{};
  Key high{};

  [[nodiscard]] bool matches(const Key& key) const {
    for (size_t field = 0; field < key.size(); ++field) {
      if (key[field] < low[field] || key[field] > high[field]) return false;
    }
    return true;
  }
  [[nodiscard]] bool fixes(int field) const { return low[field] == high[field]; }
  [[nodiscard]] bool is_exact() const { return low == high; }
};

// From the most accurate to the least, so that a kernel serves every level from its own on.
enum class Accuracy : uint8_t { strict, standard, fast, tf32 };

// At `standard`, each output's error is within this many times BLAS's bound for its own terms.
inline constexpr double guarded_error_multiple = 64;

}  // namespace tilesmith
