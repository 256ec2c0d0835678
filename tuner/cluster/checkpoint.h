#pragma once

#include <optional>

#include "tuner/system/files.h"
#include "tuner/system/output_file.h"
#include "tuner/workload/workload.h"

namespace tilesmith {

// A file that lists the problems that are finished, so that a job that was cut off goes on with the rest.
class Checkpoint {
 public:
  // Without a file, it remembers nothing.
  explicit Checkpoint(const std::optional<fs::path>& file);

  [[nodiscard]] Workload unfinished(Workload workload) const;
  void note(const WorkloadEntry& finished) const;

 private:
  std::optional<OutputFile> file_;
};

}  // namespace tilesmith
