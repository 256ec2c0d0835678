#pragma once

#include <array>
#include <cstdint>

namespace tilesmith {

// Everything that a kernel may depend on, as plain numbers. Field 0 is the operation's index; each operation
// names the rest, but for those below.
using Key = std::array<int32_t, 48>;

// A complex element is two reals, the real part first.
inline constexpr int type_field = 44;
enum ElementType : uint8_t { f32, f64, c32, c64 };
constexpr bool is_double(const Key& key) { return (key[type_field] & f64) != 0; }
constexpr bool is_complex(const Key& key) { return (key[type_field] & c32) != 0; }
constexpr int real_bytes(const Key& key) { return is_double(key) ? 8 : 4; }
constexpr int reals_per_element(const Key& key) { return is_complex(key) ? 2 : 1; }
constexpr int element_bytes(const Key& key) { return reals_per_element(key) * real_bytes(key); }

// What follows the sums and the bias.
inline constexpr int act_field = 45;
// Patterns take ranges of these, and one formula serves the first four.
enum class Act : uint8_t { none, relu, leaky, clip, silu, hardswish, mish, gelu, gelu_tanh };
inline constexpr int residual_field = 46;
enum Residual : uint8_t { no_residual, before_act, after_act };

// The leaky slope, or the clip's low and high.
using ActValues = std::array<double, 2>;

inline constexpr int device_field = 47;
enum Device : uint8_t { on_cpu, on_cuda };
constexpr bool is_on_gpu(const Key& key) { return key[device_field] == on_cuda; }

// What a call passes to a kernel. An operation's `tensors` say which of the first six it takes.
enum class Operand : uint8_t {
  x,
  y,
  out,
  residual,  // Laid out as `out`.
  weights,
  bias,
  info,  // One int64_t. As in LAPACK, a kernel says there where its operation is undefined.
  list  // If it is given, it equals `out`, and that and `x` are arrays of the addresses of the batch's items.
};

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
