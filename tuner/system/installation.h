#pragma once

#include "tuner/system/files.h"

namespace tilesmith {

// The programs and files that the tuner works with.
struct Installation {
  explicit Installation(const fs::path& root = fs::canonical("/proc/self/exe").parent_path().parent_path())
      : prefix(root),
        compile_worker(root / "bin/tilesmith-compile"),
        measure_worker(root / "bin/tilesmith-measure"),
        data(root / "share/tilesmith") {}

  [[nodiscard]] fs::path program() const { return prefix / "bin/tilesmith"; }
  [[nodiscard]] fs::path page_writer() const { return prefix / "bin/tilesmith-page"; }
  [[nodiscard]] fs::path kit_runner() const { return prefix / "bin/tilesmith-kit"; }
  [[nodiscard]] fs::path onnx_runner() const { return prefix / "bin/tilesmith-onnx"; }
  [[nodiscard]] fs::path schedules() const { return data / "schedules"; }
  [[nodiscard]] fs::path generic_objects() const { return data / "generic"; }

  fs::path prefix;
  fs::path compile_worker;
  fs::path measure_worker;
  fs::path data;
};

}  // namespace tilesmith
