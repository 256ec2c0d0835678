#include "runtime/api/workspace.h"

#include <algorithm>

#include "runtime/error.h"
#include "runtime/execute.h"

namespace tilesmith {

int64_t Workspace::to_supply(Device device, int64_t bytes) {
  return bytes == 0 || device == on_cuda ? bytes : bytes + scratch_alignment - 1;
}

void Workspace::supply(Device device, void* memory, size_t bytes) {
  if (device == on_cuda && reinterpret_cast<uintptr_t>(memory) % 256 != 0)
    throw Error(TS_INVALID_POINTER, "memory is not aligned to 256 bytes, as the GPU's workspace must be");
  supplied_[device].reset();
  if (memory != nullptr)
    supplied_[device].emplace(static_cast<std::byte*>(memory), std::min<size_t>(bytes, INT64_MAX));
  if (device == on_cuda) return;
  own_ = Memory();
  // The same size is refused at any address.
  const size_t usable = std::max<size_t>(bytes, scratch_alignment - 1) - (scratch_alignment - 1);
  const bool is_usable = memory != nullptr && std::align(scratch_alignment, usable, memory, bytes) != nullptr;
  ready_ = is_usable ? std::span(static_cast<std::byte*>(memory), usable) : std::span<std::byte>();
}

std::byte* Workspace::reserve(Device device, int64_t bytes) {
  const std::optional<std::span<std::byte>>& supplied = supplied_[device];
  if (supplied && to_supply(device, bytes) > std::ssize(*supplied)) {
    throw Error(TS_OUT_OF_MEMORY,
                fmt::format("the call takes a workspace of {} bytes, and the context was given {}",
                            to_supply(device, bytes), supplied->size()));
  }
  if (device == on_cuda) return supplied ? supplied->data() : nullptr;
  if (bytes > std::ssize(ready_)) {
    ready_ = {};
    own_ = Memory();  // So that the old and the new never exist together.
    own_ = Memory(bytes);
    ready_ = {own_.data(), static_cast<size_t>(bytes)};
  }
  return ready_.data();
}

}  // namespace tilesmith
