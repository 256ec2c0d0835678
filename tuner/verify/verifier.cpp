#include "tuner/verify/verifier.h"

#include <algorithm>
#include <limits>
#include <thread>

#include "runtime/execute.h"

namespace tilesmith {

namespace {

// Where a stray value must go is promised of ordinary sums and, more loosely, of the rest of `standard`.
bool applies(TestInput input_kind, const Problem& problem, bool is_ordinary) {
  if (input_kind == TestInput::non_finite) return is_ordinary || promised_error(problem) == 0;
  return input_kind != TestInput::masked || (!is_ordinary && problem.accuracy <= Accuracy::standard);
}

// Unlike a Team, it gives each task to another thread however short the work is.
void run_together(void* /*pool*/, int count, void (*task)(void*, int), void* closure) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) threads.emplace_back(task, closure, index);
}

}  // namespace

Verifier::Verifier(const Problem& problem, const std::vector<TestInput>& input_kinds) : problem_(problem) {
  for (const TestInput input_kind : input_kinds) {
    TestCase test = make_test_case(problem, input_kind);
    Check check = test.make_check();
    PlacedCase placed(problem.key, test, InputGenerator(problem.key, input_kind).buffer(Operand::out));
    cases_.push_back({input_kind, std::move(test), std::move(check), std::move(placed)});
  }
}

double Verifier::verify(const Subject& subject, bool is_ordinary) const {
  double error = 0;
  for (const auto& [input_kind, test, check, placed] : cases_) {
    if (!applies(input_kind, problem_, is_ordinary)) continue;
    placed.out.reset(test.initial_out.bytes());
    if (subject(test, placed) != test.first_zero) throw WrongResult("it misreported the zeros on a diagonal");
    error = std::max(error, check(placed.out.fetch(), is_ordinary));
  }
  return error;
}

double Verifier::verify(const Kernel& kernel, bool is_ordinary, int threads) {
  const Key& key = problem_.key;
  const KernelSizes sizes = sizes_of(kernel, key, threads);
  const Placed packed(key, GuardedBuffer::before_guard(sizes.packed_bytes));
  const GuardedBuffer workspace =
      GuardedBuffer::before_guard(is_on_gpu(key) ? 0 : workspace_bytes(sizes, threads));
  const auto run = [&](const TestCase& test, const PlacedCase& placed) {
    pack_weights(kernel, key, test.weights.data(), packed.host().data());
    packed.send();
    KernelCall call = placed.call(key, threads);
    call.operands[Operand::weights] = packed.data();
    if (is_on_gpu(key)) {
      gpu_.run(kernel, call, sizes, nullptr);
    } else {
      run_kernel(kernel, call, sizes, workspace.bytes().data(), {run_together});
    }
    return *placed.info;
  };
  return verify(run, is_ordinary);
}

}  // namespace tilesmith
