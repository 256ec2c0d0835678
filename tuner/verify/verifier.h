#pragma once

#include "runtime/kernel.h"
#include "tuner/verify/placement.h"

namespace tilesmith {

// Runs kernels between guard pages and checks them against references, which it computes once.
class Verifier {
 public:
  explicit Verifier(const Problem& problem) : Verifier(problem, test_inputs_for(problem.key)) {}
  Verifier(const Problem& problem, const std::vector<TestInput>& input_kinds);

  // Computes one case's result, and gives the first zero on a diagonal as a KernelCall does.
  using Subject = std::function<int64_t(const TestCase&, const PlacedCase&)>;

  // These return the largest error, or throw WrongResult. `is_ordinary` is the subject's claim, as for a Check.
  [[nodiscard]] double verify(const Subject& subject, bool is_ordinary) const;
  double verify(const Kernel& kernel, bool is_ordinary, int threads);

 private:
  struct Case {
    TestInput input_kind;
    TestCase test;
    Check check;
    PlacedCase placed;
  };
  Problem problem_;
  std::vector<Case> cases_;
  cuda::Gpu gpu_;
};

}  // namespace tilesmith
