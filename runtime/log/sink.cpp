#include "runtime/log/sink.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <system_error>

#include "runtime/error.h"

namespace tilesmith {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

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
    const ssize_t written = ::write(descriptor_, text.data(), text.size());
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) {
      static std::atomic_flag has_complained;
      if (!has_complained.test_and_set())
        std::fputs(fmt::format("tilesmith: cannot write the log {:?}: {}\n", path_, last_error()).c_str(),
                   stderr);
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
