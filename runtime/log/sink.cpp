#include "runtime/log/sink.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <system_error>

#include "runtime/error.h"

namespace tilesmith {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

// A pipe whose reader has gone must not kill the application.
ssize_t write_without_signal(int descriptor, std::string_view text) {
  sigset_t broken_pipe;
  sigset_t usual;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &usual);
  const ssize_t written = write(descriptor, text.data(), text.size());
  const int error = errno;
  const timespec at_once{};
  if (written < 0 && error == EPIPE) sigtimedwait(&broken_pipe, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  errno = error;
  return written;
}

}  // namespace

Sink::Sink(const std::string& path)
    : path_(path),
      descriptor_(path.empty() ? STDERR_FILENO
                               : open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) reject("cannot write the log {:?}: {}", path, last_error());
}

Sink::~Sink() {
  if (!path_.empty()) close(descriptor_);
}

void Sink::write(std::string_view text) const {
  while (!text.empty()) {
    const ssize_t written = write_without_signal(descriptor_, text);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) {
      static std::atomic_flag has_complained;
      if (!has_complained.test_and_set())
        write_without_signal(STDERR_FILENO,
                             fmt::format("tilesmith: cannot write the log {:?}: {}\n", path_, last_error()));
      return;
    }
    text.remove_prefix(written);
  }
}

std::pair<uint64_t, uint64_t> Sink::identity() const {
  struct stat status{};
  fstat(descriptor_, &status);
  return {status.st_dev, status.st_ino};
}

}  // namespace tilesmith
