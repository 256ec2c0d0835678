#include "runtime/memory.h"

#include <sys/mman.h>

#include <new>

namespace tilesmith {

Memory::Memory(int64_t bytes, Use use) : size_(bytes) {
  if (bytes == 0) return;
  // A huge page is physically contiguous, so a block sized for the second-level cache spreads evenly over it.
  constexpr size_t huge_page = size_t{2} << 20;
  const auto wanted = static_cast<size_t>(bytes);
  const size_t alignment = wanted >= (use == for_weights ? huge_page : huge_page / 8) ? huge_page : 64;
  const size_t rounded = (wanted + alignment - 1) / alignment * alignment;
  data_.reset(static_cast<std::byte*>(std::aligned_alloc(alignment, rounded)));
  if (!data_) throw std::bad_alloc();
  if (alignment == huge_page) madvise(data_.get(), use == for_weights ? wanted : rounded, MADV_HUGEPAGE);
}

}  // namespace tilesmith
