// The counts of `tilesmith record`: a hash table in a file that all the recorded processes map. It takes no
// lock and needs no flush, so it stays right however they fork, exec or die.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

#include "runtime/problem/key.h"

namespace tilesmith {

// It holds the file's path.
inline constexpr const char* tally_variable = "TILESMITH_TALLY";

// A file of zeros is an empty one.
struct Tally {
  static constexpr uint32_t capacity = 1 << 19;

  struct Entry {
    Key key;  // Not yet finished.
    std::atomic<int64_t> calls;
  };

  // Null if it cannot be opened.
  static Tally* map(const char* path) {
    const int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0) return nullptr;
    const bool is_whole = lseek(file, 0, SEEK_END) == sizeof(Tally);
    void* memory =
        is_whole ? mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
    close(file);
    return memory == MAP_FAILED ? nullptr : static_cast<Tally*>(memory);
  }

  void count(const Key& key) {
    uint64_t hash = 0;
    for (const int32_t field : key) hash = (hash + field) * 0x9E3779B97F4A7C15;
    for (uint64_t slot = hash >> 40;; ++slot) {
      std::atomic<uint32_t>& place = slots[slot % slots.size()];
      uint32_t found = place.load();
      if (found == 0) {
        const uint64_t own = used++;
        if (own >= capacity) break;
        entries[own].key = key;
        if (place.compare_exchange_strong(found, own + 1)) found = own + 1;
      }
      if (entries[found - 1].key == key) {
        ++entries[found - 1].calls;
        return;
      }
    }
    ++calls_past_capacity;
  }

  std::atomic<int64_t> programs;  // That have loaded a drop-in.
  std::atomic<int64_t> calls_past_capacity;
  std::atomic<uint64_t> used;
  std::array<std::atomic<uint32_t>, size_t{2} * capacity> slots;  // An entry's index plus one.
  std::array<Entry, capacity> entries;
};

}  // namespace tilesmith
