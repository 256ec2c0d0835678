#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tilesmith {

using Deadline = std::chrono::steady_clock::time_point;
Deadline deadline_in(double seconds);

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
  // Kills the child unless its output has ended. Throws if it never started.
  Exit finish();

 private:
  int reap();

  std::string program_;
  int pid_ = 0;
  int input_ = -1;
  int output_ = -1;
  std::string unread_;
  bool has_ended_ = false;
};

// Runs a command to its end. A failure's description includes its output.
Exit run_command(const std::vector<std::string>& command, double seconds, int64_t memory_limit = 0);

// Runs a build tool, and throws if it fails.
void run_tool(const std::vector<std::string>& command);

}  // namespace tilesmith
