#pragma once

#include <algorithm>
#include <chrono>

namespace tilesmith {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}
inline double seconds_until(Deadline deadline) { return -seconds_since(deadline); }

inline Deadline deadline_in(double seconds) {
  return Clock::now() +
         std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(std::min(seconds, 1e9)));
}

}  // namespace tilesmith
