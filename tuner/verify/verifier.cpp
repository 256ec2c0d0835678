#include "tuner/verify/verifier.h"

#include <algorithm>
#include <limits>

#include "runtime/execute.h"

namespace tilesmith {

Verifier::Verifier(const Problem& problem) : problem_(problem) {
  for (const Draw draw : all_draws) {
    TestCase test = make_test_case(problem, draw);
    Check check = test.make_check();
    cases_.push_back(
        {draw, std::move(test), std::move(check), Drawer(draw).buffer(operands_of(problem.key).out)});
  }
}

double Verifier::verify(const Kernel& kernel, bool is_ordinary, int threads) const {
  const KernelSizes sizes = sizes_of(kernel, problem_.key, threads);
  const auto floats = [](int64_t bytes) { return bytes / int64_t{sizeof(float)}; };
  const GuardedBuffer packed(floats(sizes.packed_bytes), GuardedBuffer::Edge::end);
  const GuardedBuffer workspace(floats(workspace_bytes(sizes, threads)), GuardedBuffer::Edge::end);
  double error = 0;
  for (const auto& [draw, test, check, out] : cases_) {
    if (draw == Draw::non_finite && !is_ordinary) continue;
    pack_weights(kernel, problem_.key, test.weights.data(), packed.data());
    std::ranges::copy(test.initial_out.values(), out.data());
    const KernelCall call{.x = test.x.data(),
                          .y = test.y.data(),
                          .out = out.data(),
                          .weights = packed.data(),
                          .bias = test.bias.data(),
                          .key = &problem_.key,
                          .alpha = test.alpha,
                          .beta = test.beta,
                          .threads = threads};
    run_kernel(kernel, call, sizes, reinterpret_cast<std::byte*>(workspace.data()));
    // A transform is not exact on integers, but it must not fault on their unaligned operands.
    if (is_ordinary || !is_exact(draw)) error = std::max(error, check(out.values(), is_ordinary));
  }
  return error;
}

}  // namespace tilesmith
