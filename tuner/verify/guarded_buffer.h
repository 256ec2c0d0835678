#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

namespace tilesmith {

// Memory that touches an unmapped page at one end, so that a stray access there faults.
class GuardedBuffer {
 public:
  GuardedBuffer() = default;
  // These throw std::bad_alloc. The values start as NaN, in any floating-point type.
  static GuardedBuffer after_guard(int64_t bytes, int gap = 0) { return GuardedBuffer(bytes, gap, 0); }
  static GuardedBuffer before_guard(int64_t bytes) { return GuardedBuffer(bytes, std::nullopt, 0); }
  // For timing. A masked store that reaches into a guard takes hundreds of cycles.
  static GuardedBuffer clear_of_guards(int64_t bytes) { return GuardedBuffer(bytes, 4096, 4096); }

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  template <typename Value = float>
  [[nodiscard]] Value* data() const {
    return reinterpret_cast<Value*>(bytes_.data());
  }
  template <typename Value = float>
  [[nodiscard]] std::span<Value> values() const {
    return {data<Value>(), bytes_.size() / sizeof(Value)};
  }
  // All that lies between the guards.
  [[nodiscard]] std::span<std::byte> pages() const { return pages_; }
  void make_read_only() const;

 private:
  // Without a gap before the values, they lie as late as they can.
  explicit GuardedBuffer(size_t bytes, std::optional<size_t> gap, size_t least_gap_after);

  std::shared_ptr<std::byte> mapping_;
  std::span<std::byte> pages_;
  std::span<std::byte> bytes_;
};

}  // namespace tilesmith
