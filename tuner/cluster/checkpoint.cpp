#include "tuner/cluster/checkpoint.h"

#include "runtime/error.h"
#include "runtime/problem/text.h"

namespace tilesmith {
namespace {

constexpr std::string_view checkpoint_heading = "# Problems that tilesmith tune has finished";

}  // namespace

Checkpoint::Checkpoint(std::optional<fs::path> file) : file_(std::move(file)) {
  if (!file_) return;
  check_output_file(*file_);
  if (const std::string text = read_file(*file_); !text.empty() && !text.starts_with(checkpoint_heading))
    reject("--checkpoint: {} is some other file", file_->string());
}

Workload Checkpoint::unfinished(Workload workload) const {
  const std::string listed = file_ ? read_file(*file_) : "";
  std::erase_if(workload, [&](const WorkloadEntry& entry) {
    return listed.find('\n' + to_text(entry.problem) + '\n') != std::string::npos;
  });
  return workload;
}

void Checkpoint::note(const WorkloadEntry& finished) const {
  if (!file_) return;
  const std::string listed = read_file(*file_);
  replace_file(*file_, (listed.empty() ? std::string(checkpoint_heading) + '\n' : listed) +
                           to_text(finished.problem) + '\n');
}

}  // namespace tilesmith
