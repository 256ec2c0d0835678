#pragma once

#include <map>

#include "bench/contestant.h"
#include "tuner/measure/cache.h"
#include "tuner/workload/workload.h"

namespace tilesmith::bench {

struct Race {
  Peer ours;
  std::map<std::string, Peer> peers;
  int threads = 1;
  int rounds = 1;
  // The job's multiply-adds at the CPU's peak. If given, it runs beside the peers, but is none.
  std::function<std::function<void()>(const Job&)> at_peak;
  // Other ways of calling Tilesmith, each of which is compared with the fastest peer.
  std::map<std::string, Peer> also;
};

// Checks every contestant's result, times them in interleaved rounds, and prints the ratios: a table for each
// cache.
void race_problems(const Race& race, const std::vector<Problem>& problems,
                   const std::vector<Cache>& caches = {Cache::warm});

// Times the workload as one pass of a network: each library runs its problems in turn, each `count` times with
// weights of its own, in the way that is fastest on that problem.
void race_network(const Race& race, const Workload& workload);

}  // namespace tilesmith::bench
