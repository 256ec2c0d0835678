// The 16-bit floating-point types, from IEEE 754's definitions.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace tilesmith {

template <int exponent_bits>
class Half {
 public:
  // The nearest; of two, the one with even bits.
  explicit Half(double value) {
    const int exponent = exponent_of(value);
    const double steps = std::nearbyint(std::ldexp(std::abs(value), mantissa_bits - exponent));
    const double magnitude =
        std::isnan(value) ? 0x7FFF
                          : std::min<double>(((exponent - least_exponent) << mantissa_bits) + steps, infinity);
    bits_ = static_cast<uint16_t>(magnitude + (std::signbit(value) ? 0x8000 : 0));
  }

  operator float() const {  // NOLINT(misc-explicit-constructor): it loses nothing.
    static const auto table = all_values();
    return table[bits_];
  }

  // How far `exact` is from all the numbers that round to this one.
  [[nodiscard]] double distance_to(double exact) const {
    if (std::isinf(exact) || std::isnan(exact) || std::isnan(*this)) return std::abs(*this - exact);
    if (Half(exact) == *this) return 0;
    const double beyond = std::ldexp(1, bias + 1);
    const double own = std::clamp<double>(*this, -beyond, beyond);
    const double half_gap = std::ldexp(0.5, exponent_of(std::nextafter(own, exact)) - mantissa_bits);
    // A tie that went the wrong way is still wrong.
    return std::max(std::abs(own - exact) - half_gap, half_gap * 0x1p-40);
  }

 private:
  static constexpr int mantissa_bits = 15 - exponent_bits;
  static constexpr int bias = (1 << (exponent_bits - 1)) - 1;
  static constexpr int least_exponent = 1 - bias;
  static constexpr int infinity = (2 * bias + 1) << mantissa_bits;

  static int exponent_of(double value) { return std::clamp(std::ilogb(value), least_exponent, bias); }

  static std::array<float, 1 << 16> all_values() {
    std::array<float, 1 << 16> values{};
    for (int bits = 0; bits < 0x8000; ++bits) {
      const int binade = std::max(bits >> mantissa_bits, 1) - 1;
      const auto steps = static_cast<float>(bits - (binade << mantissa_bits));
      values[bits] = bits > infinity ? NAN
                                     : std::ldexp(bits == infinity ? HUGE_VALF : steps,
                                                  least_exponent + binade - mantissa_bits);
      values[bits + 0x8000] = -values[bits];
    }
    return values;
  }

  uint16_t bits_;
};

using BFloat16 = Half<8>;
using Float16 = Half<5>;

}  // namespace tilesmith
