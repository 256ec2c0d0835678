#include "tuner/system/files.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "runtime/error.h"

namespace tilesmith {

namespace {

constexpr std::string_view temporary_name = ".tilesmith-XXXXXX";

bool is_own_temporary_folder(const fs::path& path) {
  const std::string name = path.filename();
  struct stat status{};
  return name.size() == temporary_name.size() &&
         name.starts_with(temporary_name.substr(0, temporary_name.find('X'))) &&
         lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

// A line each. Containers share the first, and the second outlasts a restart.
std::string names_of_host() {
  return read_file("/proc/sys/kernel/random/boot_id") + read_file("/proc/sys/kernel/hostname");
}

// On some shared file systems a lock holds only on its own host, so each host judges only its own folders.
bool is_from_this_host(const fs::path& lock) {
  const std::string theirs = '\n' + read_file(lock);
  std::istringstream own(names_of_host());
  for (std::string name; std::getline(own, name);) {
    if (theirs.find('\n' + name + '\n') != std::string::npos) return true;
  }
  return false;
}

// Only where it can take the lock, and so not on a file system that has none.
void remove_leftovers(const fs::path& parent) {
  std::error_code ignored;
  for (fs::directory_iterator entry(parent, ignored); entry != fs::directory_iterator();
       entry.increment(ignored)) {
    if (!is_own_temporary_folder(entry->path()) || !is_from_this_host(entry->path() / "lock")) continue;
    const File lock = open_file(entry->path() / "lock", "r+e");
    if (lock && flock(fileno(lock.get()), LOCK_EX | LOCK_NB) == 0) fs::remove_all(entry->path(), ignored);
  }
}

}  // namespace

std::string read_file(const fs::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return bytes.str();
}

bool file_begins_with(const fs::path& file, std::string_view start) {
  std::string first(start.size(), '\0');
  return fs::is_regular_file(file) && std::ifstream(file).read(first.data(), std::ssize(first)) &&
         first == start;
}

void write_file(const fs::path& file, std::string_view text) {
  std::ofstream stream(file, std::ios::binary);
  if (!(stream << text << std::flush)) {
    throw std::runtime_error(fmt::format("cannot write {}: {}", file.string(), std::strerror(errno)));
  }
}

// A file system that has no locks refuses none.
bool try_lock(const File& file) {
  return file && (flock(fileno(file.get()), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK);
}

void check_output_folder(const fs::path& folder) {
  if (folder.empty()) reject("the output folder has no name");
  fs::path existing = fs::absolute(folder);
  std::error_code ignored;
  while (!fs::exists(fs::symlink_status(existing, ignored))) existing = existing.parent_path();
  const TemporaryFolder probe(existing);
}

void move_files(const fs::path& from, const fs::path& to) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(from)) {
    if (entry.is_regular_file()) files.push_back(entry.path().lexically_relative(from));
  }
  for (const fs::path& file : files) {
    check_output_folder((to / file).parent_path());
    if (fs::is_directory(to / file)) reject("cannot write {}: it is a folder", (to / file).string());
  }
  for (const fs::path& file : files) {
    fs::create_directories((to / file).parent_path());
    fs::rename(from / file, to / file);
  }
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  remove_leftovers(parent);
  std::string name = fs::absolute(parent) / temporary_name;
  if (mkdtemp(name.data()) == nullptr) reject("cannot write in {}: {}", parent.string(), std::strerror(errno));
  path_ = fs::path(name) / "files";
  lock_ = open_file(fs::path(name) / "lock", "we");
  // No other process looks at a lock until it names a host.
  if (!try_lock(lock_) || std::fputs(names_of_host().c_str(), lock_.get()) < 0 ||
      std::fflush(lock_.get()) != 0) {
    const std::string cause = std::strerror(errno);
    fs::remove_all(name);
    reject("cannot write in {}: {}", parent.string(), cause);
  }
  fs::create_directory(path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  lock_.reset();  // On NFS, an open file would keep its folder.
  fs::remove_all(path_.parent_path(), ignored);
}

}  // namespace tilesmith
