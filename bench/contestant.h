#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tuner/verify/test_case.h"

namespace tilesmith::bench {

struct Job {
  Problem problem;
  const TestCase& operands;
  float* out;
  int threads;
};

// One way in which a library does a job.
struct Contestant {
  std::function<void()> run;
  // Brings the result to Job::out, for a library that is allowed to leave it in its own layout.
  std::function<void()> collect = [] {};
};

// A library's ways, of which the fastest counts; none if it does not have the operation.
using Peer = std::function<std::vector<Contestant>(const Job&)>;

// The tuned library in `folder`, through a plan. A `threads` of zero means the job's.
Peer tilesmith_library(const std::string& folder, int threads = 0);

std::vector<Contestant> plain_loop(const Job& job);
std::vector<Contestant> onednn(const Job& job);
std::vector<Contestant> openblas(const Job& job);

}  // namespace tilesmith::bench
