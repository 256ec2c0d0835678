#pragma once

#include "tuner/system/files.h"

namespace tilesmith {

// The programs and files that the tuner works with.
struct Installation {
  explicit Installation(const fs::path& prefix = fs::canonical("/proc/self/exe").parent_path().parent_path())
      : compile_worker(prefix / "bin/tilesmith-compile"),
        measure_worker(prefix / "bin/tilesmith-measure"),
        data(prefix / "share/tilesmith") {}

  [[nodiscard]] fs::path schedules() const { return data / "schedules"; }
  [[nodiscard]] fs::path generic_objects() const { return data / "generic"; }

  fs::path compile_worker;
  fs::path measure_worker;
  fs::path data;
};

}  // namespace tilesmith
