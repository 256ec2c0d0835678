#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace tilesmith {

// Standard error, or the end of a file. Each write is whole, whatever other threads and processes write.
class Sink {
 public:
  // An empty path is standard error. Throws if the file cannot be opened.
  explicit Sink(const std::string& path);
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  ~Sink();

  // Says once on standard error if it fails: a call's result does not depend on its log.
  void write(std::string_view text) const;
  // The same for sinks of one file, by whatever path.
  [[nodiscard]] std::pair<uint64_t, uint64_t> identity() const;

 private:
  std::string path_;
  int descriptor_;
};

}  // namespace tilesmith
