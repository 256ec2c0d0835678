#pragma once

#include <dlfcn.h>

#include "runtime/cuda/resources.h"
#include "runtime/problem/text.h"
#include "tests/api/context.h"
#include "tuner/verify/placement.h"

namespace tilesmith {

// A function of the driver that the runtime does not need.
template <typename... Arguments>
int call_driver(const char* name, Arguments... arguments) {
  cuda::driver();
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name))(arguments...);
}

// A plan with its operands on the device.
struct DeviceJob {
  DeviceJob(const Context& context, const std::string& text, TestInput input_kind = TestInput::integers)
      : problem(parse_problem(text + " device=cuda")),
        test(make_test_case(problem, input_kind)),
        check(test.make_check()),
        placed(problem.key, test, copy_of(test.initial_out)),
        plan(context, to_text(test.with_scalars(problem)), test.weights.data(), test.bias.data()) {}

  static GuardedBuffer copy_of(const GuardedBuffer& buffer) {
    GuardedBuffer copy = GuardedBuffer::before_guard(std::ssize(buffer.bytes()));
    std::ranges::copy(buffer.bytes(), copy.bytes().data());
    return copy;
  }

  [[nodiscard]] ts_status run(const Context& context) const {
    const ts_args args = placed.args();
    return ts_plan_run(context.get(), plan.get(), &args);
  }

  // Waits for the result. Throws WrongResult.
  [[nodiscard]] double error() const { return check(placed.out.fetch(), problem.accuracy != Accuracy::tf32); }

  Problem problem;
  TestCase test;
  Check check;
  PlacedCase placed;
  Plan plan;
};

}  // namespace tilesmith
