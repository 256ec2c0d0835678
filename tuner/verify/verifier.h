#pragma once

#include "runtime/kernel.h"
#include "tuner/verify/placement.h"

namespace tilesmith {

// Runs kernels between guard pages and checks them against references, which it computes once.
class Verifier {
 public:
  explicit Verifier(const Problem& problem) : Verifier(problem, draws_for(problem.key)) {}
  Verifier(const Problem& problem, const std::vector<Draw>& draws);

  // Returns the kernel's largest error, or throws WrongResult.
  double verify(const Kernel& kernel, bool is_ordinary, int threads);

 private:
  struct Case {
    Draw draw;
    TestCase test;
    Check check;
    PlacedCase placed;
  };
  Problem problem_;
  std::vector<Case> cases_;
  cuda::Gpu gpu_;
};

}  // namespace tilesmith
