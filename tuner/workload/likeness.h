// How problems compare.
#pragma once

#include <map>

#include "runtime/kernel.h"
#include "tuner/workload/workload.h"

namespace tilesmith {

bool overlap(const Pattern& one, const Pattern& other);

// Roughly how many doublings of a size lie between them. Infinite for another operation or device.
double distance(const Problem& one, const Problem& other);

// What keeps `tuned`'s kernel from serving `wanted`: each such key, as `tuned` has it and as it is wanted.
std::vector<std::string> differences(const Problem& wanted, Problem tuned);

// Finds the problems that have a key in common with a workload's. An empty workload has every key.
class ProblemSet {
 public:
  explicit ProblemSet(const Workload& workload);

  [[nodiscard]] std::vector<const WorkloadEntry*> sharing_keys(const Problem& tuned) const;
  // The calls of all that share a key with it.
  [[nodiscard]] int64_t count(const Problem& tuned) const;
  // Whether its kernel is also accurate enough for one of them.
  [[nodiscard]] bool is_served_by(const Problem& tuned) const;

 private:
  std::multimap<Key, WorkloadEntry> exact_;
  std::vector<std::pair<Pattern, WorkloadEntry>> ranged_;
};

}  // namespace tilesmith
