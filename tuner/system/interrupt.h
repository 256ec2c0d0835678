// Turns Ctrl-C and termination into an exception, so that workers and temporary files are cleaned up.
#pragma once

#include <atomic>
#include <csignal>
#include <stdexcept>

namespace tilesmith {

class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}
};

inline std::atomic<bool> is_interrupted = false;

inline void catch_interrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // What nohup has set to be ignored stays ignored.
    if (std::signal(signal, [](int) { is_interrupted = true; }) == SIG_IGN && signal == SIGHUP)
      std::signal(signal, SIG_IGN);
  }
}

inline void throw_if_interrupted() {
  if (is_interrupted) throw Interrupted();
}

}  // namespace tilesmith
