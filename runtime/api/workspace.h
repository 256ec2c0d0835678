// Where a context's calls get their workspace: from the caller, or from memory that grows with them.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "runtime/memory.h"
#include "runtime/problem/key.h"

namespace tilesmith {

class Workspace {
 public:
  // What a caller must supply for a call that takes `bytes`, since the CPU's may start anywhere.
  static int64_t to_supply(Device device, int64_t bytes);

  // Null takes it back.
  void supply(Device device, void* memory, size_t bytes);
  // Null on a GPU whose caller supplied none. Throws if there is not enough.
  std::byte* reserve(Device device, int64_t bytes);
  // What the CPU's calls can take without reserve().
  [[nodiscard]] std::span<std::byte> ready() const { return ready_; }

 private:
  Memory own_;
  std::array<std::optional<std::span<std::byte>>, 2> supplied_;  // By device.
  std::span<std::byte> ready_;
};

}  // namespace tilesmith
