#include "tuner/cluster/shard.h"

#include "runtime/error.h"
#include "runtime/problem/text.h"
#include "tuner/search/budget.h"

namespace tilesmith {
namespace {

constexpr std::string_view checkpoint_heading = "# Problems that tilesmith tune has finished";

}  // namespace

Shard parse_shard(const std::string& text) {
  const size_t slash = text.find('/');
  if (slash == std::string::npos) reject("--shard must be I/N, such as 2/8, not {:?}", text);
  const int64_t count = parse_integer("--shard's N", text.substr(slash + 1), 1, most_shards);
  const int64_t index = parse_integer("--shard's I", text.substr(0, slash), 0, count);
  return {static_cast<size_t>(index % count), static_cast<size_t>(count)};
}

Workload shard_of(const Workload& workload, Shard shard) {
  std::vector<double> costs;
  for (const auto& [problem, count, name] : workload)
    costs.push_back(guessed_seconds(problem.key) * static_cast<double>(count));
  const std::vector<size_t> order = by_falling(costs);
  Workload own;
  for (size_t place = 0; place < order.size(); ++place) {
    // They are dealt there and back, so that no shard gets the costliest of every round.
    const size_t turn = place % (2 * shard.count);
    if (std::min(turn, 2 * shard.count - 1 - turn) == shard.index) own.push_back(workload[order[place]]);
  }
  return own;
}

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
