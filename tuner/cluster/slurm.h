// Slurm's commands, for one job array that is known by its name.
#pragma once

#include "tuner/system/files.h"

namespace tilesmith {

class JobArray {
 public:
  explicit JobArray(std::string name) : name_(std::move(name)) {}

  // Each task has a node to itself. `options` override all but the job's name and its array. Gives the job's
  // id.
  [[nodiscard]] std::string submit(const fs::path& script, const std::vector<size_t>& tasks, double seconds,
                                   const std::vector<std::string>& options) const;
  // Such as "1 pending (Resources), 2 running". Empty once no task is left.
  [[nodiscard]] std::string state() const;
  void cancel() const;

 private:
  std::string name_;
};

}  // namespace tilesmith
