#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tilesmith {

namespace fs = std::filesystem;

// Empty if it cannot be read.
std::string read_file(const fs::path& file);
// False for anything but a regular file.
bool file_begins_with(const fs::path& file, std::string_view start);
void write_file(const fs::path& file, std::string_view text);
using File = std::unique_ptr<FILE, int (*)(FILE*)>;
inline File open_file(const fs::path& file, const char* mode) {
  return {std::fopen(file.c_str(), mode), std::fclose};
}

// Takes the file's lock for as long as it is open. False if another holds it.
bool try_lock(const File& file);

// Throws unless files could be written to `folder`. Leaves nothing behind.
void check_output_folder(const fs::path& folder);
// Moves every file under `from` to its place under `to`. Renames are atomic, and leave a running program's copy
// alone.
void move_files(const fs::path& from, const fs::path& to);

// A new folder that is removed with all it holds. If its process is killed, the next one that this host makes
// in `parent` removes it.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const fs::path& parent = fs::temp_directory_path());
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  File lock_{nullptr, std::fclose};  // Beside it. It tells a folder in use from a leftover.
};

}  // namespace tilesmith
