#include "tuner/cluster/shard.h"

#include "runtime/error.h"
#include "runtime/problem/text.h"
#include "tuner/workload/budget.h"

namespace tilesmith {

Shard parse_shard(const std::string& text) {
  const size_t slash = text.find('/');
  if (slash == std::string::npos) reject("--shard must be I/N, such as 2/8, not {:?}", text);
  const int64_t count = parse_integer("--shard's N", text.substr(slash + 1), 1, most_shards);
  const int64_t index = parse_integer("--shard's I", text.substr(0, slash), 0, count);
  return {static_cast<size_t>(index % count), static_cast<size_t>(count)};
}

Workload shard_of(const Workload& workload, Shard shard) {
  const std::vector<size_t> order = by_falling(guessed_seconds(workload));
  Workload own;
  for (size_t place = 0; place < order.size(); ++place) {
    // They are dealt there and back, so that no shard gets the costliest of every round.
    const size_t turn = place % (2 * shard.count);
    if (std::min(turn, 2 * shard.count - 1 - turn) == shard.index) own.push_back(workload[order[place]]);
  }
  return own;
}

}  // namespace tilesmith
