// Tilesmith for C++17: owners of contexts and plans, and exceptions in the statuses' place. tilesmith.h states
// each call's contract.
#ifndef TILESMITH_HPP
#define TILESMITH_HPP

#include <complex>
#include <memory>
#include <stdexcept>
#include <string>
#include <tuple>

#include "tilesmith.h"

namespace ts {

class Error : public std::runtime_error {
 public:
  Error(ts_status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] ts_status status() const noexcept { return status_; }

 private:
  ts_status status_;
};

// Use one per calling thread.
class Context {
 public:
  // 0 threads means a new context's default.
  explicit Context(int threads = 0) {
    ts_context* created = nullptr;
    if (const ts_status status = ts_context_create(&created); status != TS_OK)
      throw Error(status, "cannot create a context; check TILESMITH_MAX_ISA and TILESMITH_LOG");
    context_.reset(created);
    check(ts_context_set_threads(get(), threads));
  }

  // For the rest of the C API: context.check(ts_context_set_stream(context.get(), stream)).
  [[nodiscard]] ts_context* get() const noexcept { return context_.get(); }
  void check(ts_status status) const {
    if (status != TS_OK) throw Error(status, ts_context_error(get()));
  }

 private:
  std::unique_ptr<ts_context, void (*)(ts_context*)> context_{nullptr, ts_context_destroy};
};

// What plans of several sizes share. `values` must stay unchanged while it lives.
class Weights {
 public:
  Weights(const Context& context, const void* values) {
    ts_weights* created = nullptr;
    context.check(ts_weights_create(context.get(), values, &created));
    weights_.reset(created);
  }

  [[nodiscard]] ts_weights* get() const noexcept { return weights_.get(); }

 private:
  std::unique_ptr<ts_weights, void (*)(ts_weights*)> weights_{nullptr, ts_weights_destroy};
};

// Threads may share one, and it may outlive the context that created it.
class Plan {
 public:
  Plan(const Context& context, const std::string& problem, const void* weights = nullptr,
       const void* bias = nullptr) {
    ts_plan* created = nullptr;
    context.check(ts_plan_create(context.get(), problem.c_str(), weights, bias, &created));
    plan_.reset(created);
  }
  Plan(const Context& context, const std::string& problem, const Weights& weights, const void* bias = nullptr) {
    ts_plan* created = nullptr;
    context.check(ts_plan_create_shared(context.get(), problem.c_str(), weights.get(), bias, &created));
    plan_.reset(created);
  }

  void run(const Context& context, const ts_args& args) const {
    context.check(ts_plan_run(context.get(), get(), &args));
  }
  // For a problem with one input.
  void run(const Context& context, const void* x, void* out) const {
    run(context, {x, nullptr, out, nullptr, 0, nullptr, nullptr});
  }

  [[nodiscard]] const char* kernel() const noexcept { return ts_plan_kernel(get()); }
  [[nodiscard]] const ts_plan* get() const noexcept { return plan_.get(); }

 private:
  std::unique_ptr<ts_plan, void (*)(ts_plan*)> plan_{nullptr, ts_plan_destroy};
};

namespace detail {

// The place of an element type's routine among s, d, c and z.
template <typename Element>
struct Routines;
template <>
struct Routines<float> : std::integral_constant<int, 0> {};
template <>
struct Routines<double> : std::integral_constant<int, 1> {};
template <typename Real>
struct Routines<std::complex<Real>> : std::integral_constant<int, 2 + Routines<Real>::value> {};

// A scalar takes its type from the matrices, so that a literal will do for it.
template <typename Element>
using Scalar = std::common_type_t<Element>;

template <typename Real>
Real passed(Real scalar) {
  return scalar;
}
template <typename Real>
const void* passed(const std::complex<Real>& scalar) {
  return &scalar;
}

}  // namespace detail

// ts_?gemm for float, double and their std::complex.
template <typename Element>
void gemm(const Context& context, ts_layout layout, ts_transpose trans_a, ts_transpose trans_b, int64_t m,
          int64_t n, int64_t k, detail::Scalar<Element> alpha, const Element* a, int64_t lda, const Element* b,
          int64_t ldb, detail::Scalar<Element> beta, Element* c, int64_t ldc) {
  const auto call =
      std::get<detail::Routines<Element>::value>(std::tuple(&ts_sgemm, &ts_dgemm, &ts_cgemm, &ts_zgemm));
  context.check(call(context.get(), layout, trans_a, trans_b, m, n, k, detail::passed(alpha), a, lda, b, ldb,
                     detail::passed(beta), c, ldc));
}

// ts_?trtri likewise.
template <typename Element>
void trtri(const Context& context, ts_uplo uplo, ts_diag diag, int64_t n, const Element* a, int64_t lda,
           Element* inv, int64_t ldinv) {
  const auto call =
      std::get<detail::Routines<Element>::value>(std::tuple(&ts_strtri, &ts_dtrtri, &ts_ctrtri, &ts_ztrtri));
  context.check(call(context.get(), uplo, diag, n, a, lda, inv, ldinv));
}

}  // namespace ts

#endif
