#include "tuner/cluster/checkpoint.h"

#include "runtime/error.h"
#include "runtime/problem/text.h"

namespace tilesmith {
namespace {

constexpr std::string_view checkpoint_heading = "# Problems that tilesmith tune has finished";

}  // namespace

Checkpoint::Checkpoint(const std::optional<fs::path>& file) {
  if (file) file_.emplace(*file, kind_that_begins("a checkpoint", checkpoint_heading));
}

Workload Checkpoint::unfinished(Workload workload) const {
  const std::string listed = file_ ? read_file(file_->path()) : "";
  std::erase_if(workload, [&](const WorkloadEntry& entry) {
    return listed.find('\n' + to_text(entry.problem) + '\n') != std::string::npos;
  });
  return workload;
}

void Checkpoint::note(const WorkloadEntry& finished) const {
  if (!file_) return;
  const std::string listed = read_file(file_->path());
  file_->write((listed.empty() ? std::string(checkpoint_heading) + '\n' : listed) + to_text(finished.problem) +
               '\n');
}

}  // namespace tilesmith
