// An operand's memory as numbers, whatever their type.
#pragma once

#include "runtime/include/tilesmith.h"
#include "tuner/verify/guarded_buffer.h"
#include "tuner/verify/half.h"

namespace tilesmith {

// A complex element is two of them.
class Reals {
  ts_type type_ = TS_F32;
  std::span<const std::byte> bytes_;
  GuardedBuffer buffer_;

  template <typename Visitor>
  [[nodiscard]] auto visit(const Visitor& visitor) const {
    auto* first = const_cast<std::byte*>(bytes_.data());
    if (type_ == TS_F32 || type_ == TS_C32) return visitor(reinterpret_cast<float*>(first));
    if (type_ == TS_BF16) return visitor(reinterpret_cast<BFloat16*>(first));
    if (type_ == TS_F16) return visitor(reinterpret_cast<Float16*>(first));
    if (type_ == TS_BYTE) return visitor(reinterpret_cast<int8_t*>(first));
    return visitor(reinterpret_cast<double*>(first));
  }

 public:
  Reals() = default;
  Reals(ts_type type, std::span<const std::byte> bytes) : type_(type), bytes_(bytes) {}
  // This one keeps the memory alive.
  Reals(ts_type type, GuardedBuffer buffer) : type_(type), bytes_(buffer.bytes()), buffer_(std::move(buffer)) {}

  [[nodiscard]] const GuardedBuffer& buffer() const { return buffer_; }
  [[nodiscard]] int64_t size() const {
    return std::ssize(bytes_) / visit([](const auto* first) { return int64_t{sizeof *first}; });
  }
  [[nodiscard]] double operator[](int64_t index) const {
    return visit([=](const auto* first) { return static_cast<double>(first[index]); });
  }
  // Rounds it to the type.
  void set(int64_t index, double value) const {
    visit([=]<typename Real>(Real* first) { first[index] = static_cast<Real>(value); });
  }
  // How far an element is from `exact`. A 16-bit one was rounded from a sum, which may have been any that gives
  // it.
  [[nodiscard]] double distance(int64_t index, double exact) const {
    return visit([=]<typename Real>(const Real* first) {
      if constexpr (sizeof(Real) == 2) {
        return first[index].distance_to(exact);
      } else {
        return std::abs(first[index] - exact);
      }
    });
  }
};

}  // namespace tilesmith
