#pragma once

#include "runtime/kernel.h"
#include "tuner/verify/test_case.h"

namespace tilesmith {

// Runs kernels between guard pages and checks them against references, which it computes once.
class Verifier {
 public:
  explicit Verifier(const Problem& problem);

  // Returns the kernel's largest error, or throws WrongResult.
  [[nodiscard]] double verify(const Kernel& kernel, bool is_ordinary, int threads) const;

 private:
  struct Case {
    Draw draw;
    TestCase test;
    Check check;
    GuardedBuffer out;
  };
  Problem problem_;
  std::vector<Case> cases_;
};

}  // namespace tilesmith
