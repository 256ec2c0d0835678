// A workload's parts, for machines that tune side by side.
#pragma once

#include "tuner/workload/workload.h"

namespace tilesmith {

inline constexpr int most_shards = 10'000;

struct Shard {
  size_t index = 0;  // From zero.
  size_t count = 1;
};

// `I/N`. Schedulers count from 0 or from 1, so N/N is 0/N.
Shard parse_shard(const std::string& text);

// Every machine cuts a workload alike, and into parts of much the same cost.
Workload shard_of(const Workload& workload, Shard shard);

}  // namespace tilesmith
