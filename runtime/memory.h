#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

namespace tilesmith {

// Uninitialized bytes on a cache-line boundary. Throws std::bad_alloc.
class Memory {
 public:
  Memory() = default;
  // A model has many small blocks of weights, which would each waste most of a huge page.
  enum Use : uint8_t { for_workspace, for_weights };
  explicit Memory(int64_t bytes, Use use = for_workspace);

  [[nodiscard]] std::byte* data() const { return data_.get(); }
  [[nodiscard]] int64_t size() const { return size_; }

 private:
  struct Free {
    void operator()(std::byte* data) const { std::free(data); }
  };
  std::unique_ptr<std::byte, Free> data_;
  int64_t size_ = 0;
};

}  // namespace tilesmith
