#include "bench/contestant.h"
#include "bench/shared_library.h"
#include "runtime/include/tilesmith.h"
#include "runtime/problem/text.h"

#define API(name) load_function<decltype(name)>(library, #name)

namespace tilesmith::bench {

Peer tilesmith_library(const std::string& library, int threads) {
  ts_context* created = nullptr;
  if (API(ts_context_create)(&created) != TS_OK) throw std::runtime_error("cannot create a context");
  const std::shared_ptr<ts_context> context(created, API(ts_context_destroy));
  return [=](const Job& job) -> std::vector<Contestant> {
    const auto check = [context, error = API(ts_context_error)](ts_status status) {
      if (status != TS_OK) throw std::runtime_error(error(context.get()));
    };
    check(API(ts_context_set_threads)(created, threads == 0 ? job.threads : threads));
    ts_plan* planned = nullptr;
    const TestCase& operands = job.operands;
    check(API(ts_plan_create)(created, to_text(job.problem).c_str(), operands.weights.data(),
                              operands.bias.data(), &planned));
    const std::shared_ptr<ts_plan> plan(planned, API(ts_plan_destroy));
    const ts_args args{.x = job.x, .y = job.y, .out = job.out, .residual = job.residual};
    return {{[=, run = API(ts_plan_run)] { check(run(context.get(), plan.get(), &args)); }}};
  };
}

}  // namespace tilesmith::bench
