// Slurm's commands, for one job array that is known by its name.
#pragma once

#include "tuner/system/files.h"

namespace tilesmith {

class JobArray {
 public:
  // `cluster_file` remembers which cluster took it, for a later command too.
  JobArray(std::string name, fs::path cluster_file)
      : name_(std::move(name)), cluster_file_(std::move(cluster_file)) {}

  // Each task has a node and all its memory to itself. `options` override all but the job's name and its array.
  // Gives the job's id.
  [[nodiscard]] std::string submit(const fs::path& script, const std::vector<size_t>& tasks, double seconds,
                                   const std::vector<std::string>& options) const;
  // Such as "1 pending (Resources), 2 running". Empty once no task is left.
  [[nodiscard]] std::string state() const;
  void cancel() const;

 private:
  // The start of a command about the job.
  [[nodiscard]] std::vector<std::string> command(const std::string& program) const;

  std::string name_;
  fs::path cluster_file_;
};

}  // namespace tilesmith
