#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tuner/system/clock.h"

namespace tilesmith {

struct Exit {
  bool succeeded = false;
  const char* outside_cause = nullptr;  // "timed_out", or "killed" by someone else.
  std::string description;
};

// A child that cannot outlive the thread that started it. Its standard error joins its standard output.
class Process {
 public:
  // A `memory_limit` of zero is none.
  explicit Process(const std::vector<std::string>& command, int64_t memory_limit = 0);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { reap(); }

  void write_line(const std::string& line) const;
  // Nothing once the output ends or the deadline passes. Throws Interrupted.
  std::optional<std::string> read_line(Deadline deadline);
  // Takes in what any of them writes within a moment. Throws Interrupted.
  static void listen_to(const std::vector<Process*>& processes);
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  // It takes no CPU time from when pause() returns.
  void pause() const;
  void resume() const;
  // Kills the child unless its output has ended. Throws if it never started.
  Exit finish();
  // Waits until the deadline, and finishes. The description begins with the child's output.
  Exit wait(Deadline deadline);

 private:
  int reap();

  std::string program_;
  int pid_ = 0;
  int input_ = -1;
  int output_ = -1;
  std::string unread_;
  bool has_ended_ = false;
};

// As exec takes them. They point into `command`.
std::vector<char*> argv_of(const std::vector<std::string>& command);

// Runs a tool and gives its output, or throws if it fails.
std::string run_tool(const std::vector<std::string>& command);

}  // namespace tilesmith
