#pragma once

#include <atomic>
#include <future>
#include <vector>

namespace tilesmith {

// Calls body(0) to body(count - 1) on up to `jobs` threads, and passes on the first exception.
void parallel_for(size_t count, size_t jobs, const auto& body) {
  std::atomic<size_t> next = 0;
  std::vector<std::future<void>> threads;
  threads.reserve(jobs);
  for (size_t job = 0; job < std::min(count, jobs); ++job) {
    threads.push_back(std::async(std::launch::async, [&] {
      for (size_t i = next++; i < count; i = next++) body(i);
    }));
  }
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace tilesmith
