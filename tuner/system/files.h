#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tilesmith {

namespace fs = std::filesystem;

// Empty if it cannot be read.
std::string read_file(const fs::path& file);
void write_file(const fs::path& file, std::string_view text);
// The same, but a failure leaves an earlier file whole.
void replace_file(const fs::path& file, std::string_view text);

// Throws unless files could be written to `folder`. Leaves nothing behind.
void check_output_folder(const fs::path& folder);
// The same for one file, whose folder must exist.
void check_output_file(const fs::path& file);
// Moves every file under `from` to its place under `to`. Renames are atomic, and leave a running program's copy
// alone.
void move_files(const fs::path& from, const fs::path& to);

// A new folder that is removed with all it holds.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const fs::path& parent = fs::temp_directory_path());
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace tilesmith
