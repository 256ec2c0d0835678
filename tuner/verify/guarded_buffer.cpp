#include "tuner/verify/guarded_buffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <new>

namespace tilesmith {

GuardedBuffer::GuardedBuffer(int64_t floats, Edge edge) {
  if (floats == 0) return;
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t guard = 16 * page;
  const size_t bytes = floats * sizeof(float);
  const size_t lead = edge == Edge::unaligned ? sizeof(float) : 0;
  const size_t usable = (lead + bytes + page - 1) / page * page;
  const size_t total = usable + 2 * guard;
  void* mapping = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  mapping_ = {static_cast<std::byte*>(mapping), [total](std::byte* start) { munmap(start, total); }};
  pages_ = {mapping_.get() + guard, usable};
  if (mprotect(pages_.data(), usable, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  values_ = {reinterpret_cast<float*>(pages_.data() + (edge == Edge::end ? usable - bytes : lead)),
             static_cast<size_t>(floats)};
  std::ranges::fill(values_, std::numeric_limits<float>::quiet_NaN());
}

void GuardedBuffer::make_read_only() const { mprotect(pages_.data(), pages_.size(), PROT_READ); }

}  // namespace tilesmith
