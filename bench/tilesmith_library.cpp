#include "bench/cblas.h"
#include "bench/shared_library.h"
#include "runtime/problem/text.h"

#define API(name) load_function<decltype(name)>(library, #name)

namespace tilesmith::bench {
namespace {

class Session {
 public:
  explicit Session(const std::string& library)
      : error_(API(ts_context_error)), set_threads_(API(ts_context_set_threads)) {
    ts_context* created = nullptr;
    if (API(ts_context_create)(&created) != TS_OK) throw std::runtime_error("cannot create a context");
    context_ = {created, API(ts_context_destroy)};
  }
  [[nodiscard]] ts_context* context() const { return context_.get(); }
  void check(ts_status status) const {
    if (status != TS_OK) throw std::runtime_error(error_(context()));
  }
  void set_threads(int threads) const { check(set_threads_(context(), threads)); }

 private:
  decltype(&ts_context_error) error_;
  decltype(&ts_context_set_threads) set_threads_;
  std::shared_ptr<ts_context> context_;
};

template <typename Element>
Contestant blas_call(const std::string& library, const Session& session, const Job& job) {
  using namespace gemm;
  using Passed = decltype(as_blas_scalar(Element{}));
  const Key& key = job.problem.key;
  auto* multiply = load_function<ts_status(ts_context*, int, int, int, int64_t, int64_t, int64_t, Passed,
                                           const void*, int64_t, const void*, int64_t, Passed, void*, int64_t)>(
      library, gemm_name("ts_", key).c_str());
  return {[=, &job, &key, matrices = Matrices(job), alpha = narrowed<Element>(job.problem.alpha),
           beta = narrowed<Element>(job.problem.beta)] {
    session.check(multiply(session.context(), TS_ROW_MAJOR, TS_NO_TRANS + key[trans_a],
                           TS_NO_TRANS + key[trans_b], key[m], key[n], key[k], as_blas_scalar(alpha),
                           matrices.a, key[lda], matrices.b, key[ldb], as_blas_scalar(beta), job.out,
                           key[ldc]));
  }};
}

}  // namespace

Peer tilesmith_blas(const std::string& library) {
  return [library, session = Session(library)](const Job& job) -> std::vector<Contestant> {
    const Key& key = job.problem.key;
    if (key[0] != gemm::id || has_ending(key) || key[gemm::batch] > 1)
      throw std::runtime_error("--interface blas takes only single gemms without an ending");
    session.set_threads(job.threads);
    return {with_element_type(
        key[type_field], [&]<typename Element>(Element) { return blas_call<Element>(library, session, job); })};
  };
}

Peer tilesmith_library(const std::string& library, int threads) {
  return [=, session = Session(library)](const Job& job) -> std::vector<Contestant> {
    session.set_threads(threads == 0 ? job.threads : threads);
    ts_plan* planned = nullptr;
    const TestCase& operands = job.operands;
    session.check(API(ts_plan_create)(session.context(), to_text(job.problem).c_str(), operands.weights.data(),
                                      operands.bias.data(), &planned));
    const std::shared_ptr<ts_plan> plan(planned, API(ts_plan_destroy));
    const ts_args args{.x = job.x, .y = job.y, .out = job.out, .residual = job.residual};
    return {{[=, run = API(ts_plan_run)] { session.check(run(session.context(), plan.get(), &args)); }}};
  };
}

}  // namespace tilesmith::bench
