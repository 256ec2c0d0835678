#include "tuner/system/files.h"

#include <unistd.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "runtime/error.h"

namespace tilesmith {

std::string read_file(const fs::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return bytes.str();
}

void write_file(const fs::path& file, std::string_view text) {
  std::ofstream stream(file, std::ios::binary);
  if (!(stream << text << std::flush)) {
    throw std::runtime_error(fmt::format("cannot write {}: {}", file.string(), std::strerror(errno)));
  }
}

void replace_file(const fs::path& file, std::string_view text) {
  if (!fs::is_regular_file(file)) {
    write_file(file, text);
    return;
  }
  const fs::path real = fs::canonical(file);
  const TemporaryFolder staged(real.parent_path());
  write_file(staged.path() / "new", text);
  fs::permissions(staged.path() / "new", fs::status(real).permissions());
  fs::rename(staged.path() / "new", real);
}

void check_output_folder(const fs::path& folder) {
  if (folder.empty()) reject("the output folder has no name");
  fs::path existing = fs::absolute(folder);
  std::error_code ignored;
  while (!fs::exists(fs::symlink_status(existing, ignored))) existing = existing.parent_path();
  const TemporaryFolder probe(existing);
}

void check_output_file(const fs::path& file) {
  std::error_code ignored;
  if (fs::is_directory(file, ignored) || !file.has_filename())
    reject("cannot write {:?}: it is no file's name", file.string());
  if (!fs::exists(file, ignored)) {
    const TemporaryFolder probe(fs::absolute(file).parent_path());
  } else if (access(file.c_str(), W_OK) != 0) {
    reject("cannot write {}: {}", file.string(), std::strerror(errno));
  }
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
  std::string name = fs::absolute(parent) / ".tilesmith-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) reject("cannot write in {}: {}", parent.string(), std::strerror(errno));
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace tilesmith
