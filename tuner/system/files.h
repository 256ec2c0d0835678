#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tilesmith {

namespace fs = std::filesystem;

// The lines of a text file in UTF-8, or in the encoding that its byte-order mark names.
std::vector<std::string> read_lines(const fs::path& file);
void write_file(const fs::path& file, std::string_view text);

// A short name that depends only on `content`.
std::string content_name(std::string_view content);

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
