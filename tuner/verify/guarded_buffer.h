#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace tilesmith {

// Memory that touches an unmapped page at one end, so that a stray access there faults.
class GuardedBuffer {
 public:
  // `unaligned` leaves one float between the page and the start.
  enum class Edge : uint8_t { start, end, unaligned };

  GuardedBuffer() = default;
  // Its floats start as NaN. Throws std::bad_alloc.
  GuardedBuffer(int64_t floats, Edge edge);

  [[nodiscard]] std::span<float> values() const { return values_; }
  [[nodiscard]] float* data() const { return values_.data(); }
  // All that lies between the guards.
  [[nodiscard]] std::span<std::byte> pages() const { return pages_; }
  void make_read_only() const;

 private:
  std::shared_ptr<std::byte> mapping_;
  std::span<std::byte> pages_;
  std::span<float> values_;
};

}  // namespace tilesmith
