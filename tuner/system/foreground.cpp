#include "tuner/system/foreground.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <system_error>

#include "tuner/system/interrupt.h"
#include "tuner/system/process.h"

namespace tilesmith {
namespace {

// A signal does not say whether it went to the whole process group, and so to the command too. This other
// member of the group does. The signals must be blocked.
class Witness {
 public:
  explicit Witness(const sigset_t& signals) {
    pid_ = pipe2(ends_.data(), O_CLOEXEC) == 0 ? fork() : -1;
    if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "cannot fork");
    if (pid_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int signal = 0; sigwait(&signals, &signal) == 0 && write(ends_[1], &signal, sizeof signal) > 0;) {
    }
    _exit(0);
  }
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
    for (const int end : ends_) close(end);
  }

  [[nodiscard]] bool saw(int signal) const {
    pollfd readable{.fd = ends_[0], .events = POLLIN};
    for (int seen = 0; poll(&readable, 1, 200) > 0 && read(ends_[0], &seen, sizeof seen) > 0;) {
      if (seen == signal) return true;
    }
    return false;
  }

 private:
  std::array<int, 2> ends_{};
  pid_t pid_ = 0;
};

}  // namespace

int run_in_foreground(const std::vector<std::string>& command,
                      const std::map<std::string, std::string>& variables) {
  throw_if_interrupted();
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  const std::vector<char*> arguments = argv_of(command);

  sigset_t awaited;
  sigset_t usual;
  sigemptyset(&awaited);
  for (const int signal : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2})
    sigaddset(&awaited, signal);
  pthread_sigmask(SIG_BLOCK, &awaited, &usual);
  release_interrupts();
  std::signal(SIGCHLD, SIG_DFL);  // If ignored, it would take the status along.
  const Witness witness(awaited);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &usual);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, arguments[0], nullptr, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  if (failure != 0)
    throw CannotRun(fmt::format("cannot run {:?}: {}", command[0], std::strerror(failure)),
                    failure == ENOENT ? 127 : 126);

  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    int signal = 0;
    if (sigwait(&awaited, &signal) == 0 && signal != SIGCHLD && !witness.saw(signal)) kill(child, signal);
  }
  return status;
}

int end_as(int status) {
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  sigset_t own;
  sigemptyset(&own);
  sigaddset(&own, WTERMSIG(status));
  std::signal(WTERMSIG(status), SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &own, nullptr);
  std::raise(WTERMSIG(status));
  return 128 + WTERMSIG(status);
}

}  // namespace tilesmith
