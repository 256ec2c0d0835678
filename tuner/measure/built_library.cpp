#include "tuner/measure/built_library.h"

#include "runtime/error.h"
#include "runtime/problem/text.h"

#define API(name) function<decltype(name)>(#name)

namespace tilesmith {

BuiltLibrary::BuiltLibrary(std::string file) : file_(std::move(file)) {
  ts_context* created = nullptr;
  if (const ts_status status = API(ts_context_create)(&created); status != TS_OK)
    throw Error(status, "cannot create a context; check TILESMITH_MAX_ISA");
  context_ = {created, API(ts_context_destroy)};
}

void BuiltLibrary::fail(ts_status status) const { throw Error(status, API(ts_context_error)(context())); }

void BuiltLibrary::set_threads(int threads) const { check(API(ts_context_set_threads)(context(), threads)); }

BuiltLibrary::Plan BuiltLibrary::plan(const Problem& problem, const TestCase& operands,
                                      const ts_args& args) const {
  ts_plan* created = nullptr;
  check(API(ts_plan_create)(context(), to_text(problem).c_str(), operands.weights.data(), operands.bias.data(),
                            &created));
  const std::shared_ptr<ts_plan> plan(created, API(ts_plan_destroy));
  return {[*this, plan, args, run = API(ts_plan_run)] { check(run(context(), plan.get(), &args)); },
          API(ts_plan_kernel)(created)};
}

PlannedCase::PlannedCase(const BuiltLibrary& library, const Problem& whole, const Problem& one, Draw draw)
    : problem(whole),
      key(one.key),
      operands(make_test_case(one, draw)),
      placed(key, operands,
             draw == Draw::signed_values ? GuardedBuffer::clear_of_guards(operands_of(key).out)
                                         : Drawer(key, draw).buffer(operands_of(key).out)),
      plan(plan_in(library)) {
  placed.out.reset(operands.initial_out.bytes());
}

BuiltLibrary::Plan PlannedCase::plan_in(const BuiltLibrary& library) const {
  return library.plan(
      operands.with_scalars(problem), operands,
      {placed.x.data(), placed.y.data(), placed.out.data(), placed.residual.data(), key[problem.range.field]});
}

double PlannedCase::checked_error() const {
  placed.out.reset(operands.initial_out.bytes());
  plan.run();
  return operands.make_check()(placed.out.fetch(), problem.accuracy == Accuracy::strict);
}

}  // namespace tilesmith
