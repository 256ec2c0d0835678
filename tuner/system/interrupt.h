// Turns Ctrl-C and termination into an exception, so that workers and temporary files are cleaned up.
#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <stdexcept>

namespace tilesmith {

class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}
};

inline std::atomic<bool> is_interrupted = false;

inline constexpr std::array interrupts{SIGINT, SIGTERM, SIGHUP};
inline std::array<void (*)(int), interrupts.size()> inherited_handlers{};

inline void catch_interrupts() {
  for (size_t i = 0; i < interrupts.size(); ++i) {
    inherited_handlers[i] = std::signal(interrupts[i], [](int) { is_interrupted = true; });
    // What nohup has set to be ignored stays ignored.
    if (inherited_handlers[i] == SIG_IGN && interrupts[i] == SIGHUP) std::signal(SIGHUP, SIG_IGN);
  }
}

// As they were when the program started.
inline void release_interrupts() {
  for (size_t i = 0; i < interrupts.size(); ++i) std::signal(interrupts[i], inherited_handlers[i]);
}

inline void throw_if_interrupted() {
  if (is_interrupted) throw Interrupted();
}

}  // namespace tilesmith
