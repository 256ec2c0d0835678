#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tuner/verify/test_case.h"

namespace tilesmith::bench {

struct Job {
  Problem problem;
  const TestCase& operands;  // In host memory.
  float *x, *y, *out;        // On the problem's device.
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

// The tuned library in `file`, or without a name in this program, through a plan. A `threads` of zero means the
// job's.
Peer tilesmith_library(const std::string& file, int threads = 0);

std::vector<Contestant> plain_loop(const Job& job);
std::vector<Contestant> onednn(const Job& job);
std::vector<Contestant> openblas(const Job& job);

std::vector<Contestant> cublas(const Job& job);
std::vector<Contestant> cudnn(const Job& job);

}  // namespace tilesmith::bench
