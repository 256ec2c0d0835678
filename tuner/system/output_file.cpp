#include "tuner/system/output_file.h"

#include <unistd.h>

#include <cstring>
#include <thread>

#include "runtime/error.h"
#include "tuner/system/interrupt.h"

namespace tilesmith {

namespace {

constexpr int lock_tries = 500;
constexpr std::chrono::milliseconds lock_pause(20);

// Where /dev/stdout and /dev/fd/3 lead.
bool is_descriptor(const fs::path& file) {
  std::error_code ignored;
  return fs::equivalent(file.parent_path(), "/proc/self/fd", ignored) && fs::is_symlink(file);
}

// A link stays, even one to a file that is yet to be written.
fs::path behind_links(const fs::path& link) {
  fs::path file = fs::absolute(link);
  for (int followed = 0; fs::is_symlink(file) && !is_descriptor(file); ++followed) {
    if (followed == 40) reject("cannot write {}: {}", link.string(), std::strerror(ELOOP));
    file = file.parent_path() / fs::read_symlink(file);
  }
  return file;
}

// A device, a pipe, or a name such as /dev/stdout.
bool is_stream(const fs::path& file) {
  std::error_code ignored;
  return fs::is_other(file, ignored) || is_descriptor(behind_links(file));
}

// A descriptor is not opened anew, which would lose its position and its mode.
File open_to_write(const fs::path& file) {
  if (!is_descriptor(file)) return open_file(file, "we");
  return {fdopen(dup(std::stoi(file.filename())), "w"), std::fclose};
}

bool is_of_kind(const fs::path& file, const FileKind& kind) try {
  return kind.recognizes(file);
} catch (const Error&) {
  return false;
}

}  // namespace

FileKind kind_that_begins(std::string_view name, std::string_view start) {
  return {name, [start](const fs::path& file) { return file_begins_with(file, start); }};
}

OutputFile::OutputFile(fs::path path, FileKind kind) : path_(std::move(path)), kind_(std::move(kind)) {
  check();
  if (!is_stream(path_)) const TemporaryFolder probe(behind_links(path_).parent_path());
}

bool OutputFile::has_contents() const { return !is_stream(path_) && fs::exists(path_) && !fs::is_empty(path_); }

void OutputFile::check() const {
  std::error_code ignored;
  if (fs::is_directory(path_, ignored) || !path_.has_filename())
    reject("cannot write {:?}: it is no file's name", path_.string());
  if (access(path_.c_str(), W_OK) != 0 && errno != ENOENT)
    reject("cannot write {}: {}", path_.string(), std::strerror(errno));
  if (has_contents() && !is_of_kind(path_, kind_))
    reject("cannot write {}: it exists, and is not {}. Choose another name, or delete it", path_.string(),
           kind_.name);
}

void OutputFile::update(const std::function<std::string()>& make_text) const {
  const File folder = open_file(behind_links(path_).parent_path(), "re");
  // Another update takes a moment. Whatever holds the folder for longer is none, and may be waiting for this
  // one.
  for (int tries = 0; tries < lock_tries && folder && !is_stream(path_) && !try_lock(folder); ++tries) {
    throw_if_interrupted();
    std::this_thread::sleep_for(lock_pause);
  }
  write(make_text());
}

void OutputFile::write(std::string_view text) const {
  check();  // A long command may have created it since.
  const auto put = [&](const fs::path& file) {
    const File stream = open_to_write(file);
    if (!stream || std::fwrite(text.data(), 1, text.size(), stream.get()) != text.size() ||
        std::fflush(stream.get()) != 0 || (!is_stream(file) && fsync(fileno(stream.get())) != 0))
      throw std::runtime_error(fmt::format("cannot write {}: {}", path_.string(), std::strerror(errno)));
  };
  const fs::path real = behind_links(path_);
  if (is_stream(real)) {
    put(real);
    return;
  }
  const TemporaryFolder folder(real.parent_path());
  const fs::path staged = folder.path() / "new";
  put(staged);
  if (fs::exists(real)) fs::permissions(staged, fs::status(real).permissions());
  fs::rename(staged, real);
}

}  // namespace tilesmith
