#pragma once

#include <map>

#include "bench/contestant.h"

namespace tilesmith::bench {

// Checks every contestant's result, times them in interleaved rounds, and prints the ratios.
void race_and_print(const std::vector<Problem>& problems, const Peer& ours,
                    const std::map<std::string, Peer>& peers, int threads, int rounds);

}  // namespace tilesmith::bench
