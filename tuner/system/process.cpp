#include "tuner/system/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <system_error>
#include <utility>

#include "tuner/system/interrupt.h"

namespace tilesmith {
namespace {

constexpr int cannot_start = 127;

[[noreturn]] void throw_cannot_start(const std::string& program) {
  throw std::system_error(errno, std::generic_category(), "cannot start " + program);
}

// Runs between fork() and exec(), where only system calls are safe.
[[noreturn]] void become(char* const* arguments, pid_t parent, int input, int output, rlim_t memory_limit) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  setpgid(0, 0);  // Ctrl-C must not look like a kernel's crash.
  dup2(input, STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const rlimit memory{memory_limit, memory_limit};
  if (memory_limit != 0) setrlimit(RLIMIT_DATA, &memory);
  execvp(arguments[0], arguments);
  _exit(cannot_start);
}

}  // namespace

std::vector<char*> argv_of(const std::vector<std::string>& command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& argument : command) arguments.push_back(const_cast<char*>(argument.c_str()));
  arguments.push_back(nullptr);
  return arguments;
}

Process::Process(const std::vector<std::string>& command, int64_t memory_limit) : program_(command[0]) {
  const std::vector<char*> arguments = argv_of(command);
  std::array<int, 2> input{};
  std::array<int, 2> output{};
  const pid_t parent = getpid();
  if (pipe2(input.data(), O_CLOEXEC) != 0 || pipe2(output.data(), O_CLOEXEC) != 0)
    throw_cannot_start(command[0]);
  pid_ = fork();
  if (pid_ < 0) throw_cannot_start(command[0]);
  if (pid_ == 0) become(arguments.data(), parent, input[0], output[1], memory_limit);
  setpgid(pid_, pid_);  // Here too, so that finish() finds the group however soon it is called.
  close(input[0]);
  close(output[1]);
  input_ = input[1];
  output_ = output[0];
}

void Process::write_line(const std::string& line) const {
  std::signal(SIGPIPE, SIG_IGN);  // A dead child shows when its answer is read.
  dprintf(input_, "%s\n", line.c_str());
}

void Process::listen_to(const std::vector<Process*>& processes) {
  throw_if_interrupted();
  std::vector<pollfd> outputs;
  outputs.reserve(processes.size());
  for (const Process* process : processes) outputs.push_back({.fd = process->output_, .events = POLLIN});
  if (poll(outputs.data(), outputs.size(), 20) <= 0) return;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].revents == 0) continue;
    std::array<char, 4096> bytes{};
    const ssize_t count = read(outputs[i].fd, bytes.data(), bytes.size());
    processes[i]->has_ended_ = count == 0;
    processes[i]->unread_.append(bytes.data(), std::max<ssize_t>(count, 0));
  }
}

void Process::pause() const {
  kill(-pid_, SIGSTOP);
  // One that waits in vfork() is idle too, but never reports a stop.
  const Deadline deadline = deadline_in(0.05);
  siginfo_t report{};
  while (waitid(P_PID, pid_, &report, WSTOPPED | WEXITED | WNOWAIT | WNOHANG) == 0 && report.si_pid == 0 &&
         seconds_until(deadline) > 0)
    usleep(20);
}

void Process::resume() const { kill(-pid_, SIGCONT); }

std::optional<std::string> Process::read_line(Deadline deadline) {
  while (unread_.find('\n') == std::string::npos && !has_ended_) {
    const size_t before = unread_.size();
    listen_to({this});
    if (unread_.size() == before && !has_ended_ && Deadline::clock::now() > deadline) return std::nullopt;
  }
  if (unread_.empty()) return std::nullopt;
  std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  return line;
}

int Process::reap() {
  if (pid_ == 0) return 0;
  if (!has_ended_) kill(-pid_, SIGKILL);
  close(input_);
  close(output_);
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return status;
}

Exit Process::finish() {
  const int status = reap();
  if (!has_ended_) return {.outside_cause = "timed_out", .description = "it ran past its time limit"};
  if (WIFSIGNALED(status)) {
    const bool is_killed = WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM;
    return {.outside_cause = is_killed ? "killed" : nullptr, .description = strsignal(WTERMSIG(status))};
  }
  // No kernel is to blame for a missing program, so this is no Exit.
  if (WEXITSTATUS(status) == cannot_start)
    throw std::runtime_error(
        fmt::format("cannot start {}: it is missing, is not executable, or lacks a library", program_));
  return {.succeeded = status == 0, .description = fmt::format("exit status {}", WEXITSTATUS(status))};
}

Exit Process::wait(Deadline deadline) {
  std::string output;
  while (const auto line = read_line(deadline)) output += output.size() < 4000 ? *line + "\n" : "";
  Exit exit = finish();
  exit.description.insert(0, output);
  return exit;
}

std::string run_tool(const std::vector<std::string>& command) {
  const Deadline deadline = deadline_in(3600);
  Process process(command);
  std::string output;
  while (const auto line = process.read_line(deadline)) output += *line + "\n";
  const Exit exit = process.finish();
  if (!exit.succeeded)
    throw std::runtime_error(fmt::format("{} failed: {}{}", command[0], output, exit.description));
  return output;
}

}  // namespace tilesmith
