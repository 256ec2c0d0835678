#include "tuner/measure/built_library.h"

#include "runtime/error.h"
#include "runtime/problem/range.h"
#include "runtime/problem/text.h"
#include "tuner/verify/verifier.h"

#define API(name) function<decltype(name)>(#name)

namespace tilesmith {

void BuiltLibrary::set_thread_pool(ThreadPool pool) const {
  check(API(ts_context_set_thread_pool)(context(), pool.run, pool.state));
}

BuiltLibrary::Plan BuiltLibrary::plan(const Problem& problem, const TestCase& operands,
                                      const ts_args& args) const {
  ts_plan* created = nullptr;
  check(API(ts_plan_create)(context(), to_text(problem).c_str(), operands.weights.data(), operands.bias.data(),
                            &created));
  const std::shared_ptr<ts_plan> plan(created, API(ts_plan_destroy));
  return {[*this, plan, args, run = API(ts_plan_run)] { check(run(context(), plan.get(), &args)); },
          API(ts_plan_kernel)(created)};
}

BuiltLibrary::Plan BuiltLibrary::plan(const Problem& whole, const Problem& one, const TestCase& operands,
                                      const PlacedCase& placed) const {
  return plan(operands.with_scalars(whole), operands, placed.args(size_in(whole, one.key)));
}

double BuiltLibrary::verify(const Problem& whole, const Problem& one,
                            const std::vector<TestInput>& input_kinds) const {
  const auto run = [&](const TestCase& operands, const PlacedCase& placed) {
    try {
      plan(whole, one, operands, placed).run();
      return no_zero;
    } catch (const Error& error) {
      if (error.status() != TS_SINGULAR) throw;
      int64_t matrix = 0;
      int64_t index = 0;
      check(API(ts_context_singular)(context(), &matrix, &index));
      return diagonal_place(matrix, index);
    }
  };
  double error = 0;
  for (const TestInput input_kind : input_kinds)
    error = std::max(error, Verifier(one, {input_kind}).verify(run, false));
  return error;
}

}  // namespace tilesmith
