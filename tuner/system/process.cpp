#include "tuner/system/process.h"

#include <fmt/format.h>
#include <glib.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

#include "tuner/system/interrupt.h"

namespace tilesmith {
namespace {

struct ChildSetup {
  pid_t parent;
  rlim_t memory_limit;
};

void set_up_child(gpointer data) {
  const auto& setup = *static_cast<const ChildSetup*>(data);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != setup.parent) _exit(1);
  setpgid(0, 0);  // Ctrl-C must not look like a kernel's crash.
  dup2(STDOUT_FILENO, STDERR_FILENO);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const rlimit memory{setup.memory_limit, setup.memory_limit};
  if (setup.memory_limit != 0) setrlimit(RLIMIT_DATA, &memory);
}

}  // namespace

Deadline deadline_in(double seconds) {
  return Deadline::clock::now() +
         std::chrono::duration_cast<Deadline::duration>(std::chrono::duration<double>(std::min(seconds, 1e9)));
}

Process::Process(const std::vector<std::string>& command, int64_t memory_limit) {
  std::vector<const char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& argument : command) arguments.push_back(argument.c_str());
  arguments.push_back(nullptr);
  ChildSetup setup{getpid(), static_cast<rlim_t>(memory_limit)};
  g_autoptr(GError) error = nullptr;
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): these are flags.
  const auto flags =
      static_cast<GSpawnFlags>(G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES);
  if (g_spawn_async_with_pipes(nullptr, const_cast<char**>(arguments.data()), nullptr, flags, set_up_child,
                               &setup, &pid_, &input_, &output_, nullptr, &error) == FALSE) {
    throw std::runtime_error(error->message);
  }
}

void Process::write_line(const std::string& line) const {
  std::signal(SIGPIPE, SIG_IGN);  // A dead child shows when its answer is read.
  dprintf(input_, "%s\n", line.c_str());
}

std::optional<std::string> Process::read_line(Deadline deadline) {
  while (unread_.find('\n') == std::string::npos && !has_ended_) {
    throw_if_interrupted();
    pollfd readable{.fd = output_, .events = POLLIN};
    if (poll(&readable, 1, 50) > 0) {
      std::array<char, 4096> bytes{};
      const ssize_t count = read(output_, bytes.data(), bytes.size());
      has_ended_ = count == 0;
      unread_.append(bytes.data(), std::max<ssize_t>(count, 0));
    } else if (Deadline::clock::now() > deadline) {
      return std::nullopt;
    }
  }
  if (unread_.empty()) return std::nullopt;
  std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  return line;
}

Ending Process::finish() {
  if (pid_ == 0) return {};
  if (!has_ended_) kill(-pid_, SIGKILL);
  close(input_);
  close(output_);
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  if (!has_ended_) return {.timed_out = true, .description = "it ran past its time limit"};
  if (WIFSIGNALED(status)) return {.description = g_strsignal(WTERMSIG(status))};
  return {.succeeded = status == 0, .description = fmt::format("exit status {}", WEXITSTATUS(status))};
}

Ending run_command(const std::vector<std::string>& command, double seconds, int64_t memory_limit) {
  const Deadline deadline = deadline_in(seconds);
  Process process(command, memory_limit);
  std::string output;
  while (const auto line = process.read_line(deadline)) output += output.size() < 4000 ? *line + "\n" : "";
  Ending ending = process.finish();
  ending.description.insert(0, output);
  return ending;
}

void run_tool(const std::vector<std::string>& command) {
  const Ending ending = run_command(command, 3600);
  if (!ending.succeeded) throw std::runtime_error(fmt::format("{} failed: {}", command[0], ending.description));
}

}  // namespace tilesmith
