#include "tuner/verify/guarded_buffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <new>

namespace tilesmith {

GuardedBuffer::GuardedBuffer(size_t bytes, std::optional<size_t> gap, size_t least_gap_after) {
  if (bytes == 0) return;
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t guard = 16 * page;
  const size_t usable = (gap.value_or(0) + bytes + least_gap_after + page - 1) / page * page;
  const size_t total = usable + 2 * guard;
  void* mapping = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  mapping_ = {static_cast<std::byte*>(mapping), [total](std::byte* start) { munmap(start, total); }};
  pages_ = {mapping_.get() + guard, usable};
  if (mprotect(pages_.data(), usable, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  bytes_ = pages_.subspan(gap.value_or(usable - bytes), bytes);
  std::ranges::fill(bytes_, std::byte{0xFF});
}

void GuardedBuffer::make_read_only() const { mprotect(pages_.data(), pages_.size(), PROT_READ); }

}  // namespace tilesmith
