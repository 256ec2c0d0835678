// The one way in which a command writes a file that its user names.
#pragma once

#include <functional>

#include "tuner/system/files.h"

namespace tilesmith {

struct FileKind {
  std::string_view name;  // Such as "a workload".
  // Takes a file that is not empty. To throw an Error is to say no.
  std::function<bool(const fs::path&)> recognizes;
};

// Files that begin with `start`.
FileKind kind_that_begins(std::string_view name, std::string_view start);

class OutputFile {
 public:
  // Throws unless the file could be written. One that exists must be empty or of this kind, or else a stream.
  OutputFile(fs::path path, FileKind kind);

  [[nodiscard]] const fs::path& path() const { return path_; }

  // Whether writing will replace something.
  [[nodiscard]] bool has_contents() const;

  // A failure leaves the file as it was, or absent.
  void write(std::string_view text) const;
  // The same, for a text that is made from the file's old one. Other updates wait their turn.
  void update(const std::function<std::string()>& make_text) const;

 private:
  void check() const;

  fs::path path_;
  FileKind kind_;
};

}  // namespace tilesmith
