// Runs a user's command in this program's place.
#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace tilesmith {

// With the exit status that a shell would give.
struct CannotRun : std::runtime_error {
  CannotRun(const std::string& message, int exit_status) : std::runtime_error(message), status(exit_status) {}
  int status;
};

// The command has this program's streams and terminal, and gets the signals that are sent to end it. Gives its
// status, as waitpid() does.
int run_in_foreground(const std::vector<std::string>& command,
                      const std::map<std::string, std::string>& variables);

// Gives the exit status of a command that exited, and dies as one that was killed.
int end_as(int status);

}  // namespace tilesmith
