#include "bench/cblas.h"
#include "runtime/problem/trtri.h"
#include "tuner/measure/built_library.h"

namespace tilesmith::bench {
namespace {

template <typename Element>
Contestant gemm_call(const BuiltLibrary& library, const Job& job) {
  using namespace gemm;
  using Passed = decltype(as_blas_scalar(Element{}));
  const Key& key = job.problem.key;
  auto* one = library.function<ts_status(ts_context*, int, int, int, int64_t, int64_t, int64_t, Passed,
                                         const void*, int64_t, const void*, int64_t, Passed, void*, int64_t)>(
      typed_name("ts_", key, "gemm"));
  auto* many =
      library.function<ts_status(ts_context*, int, int, int, int64_t, int64_t, int64_t, Passed, const void*,
                                 int64_t, int64_t, const void*, int64_t, int64_t, Passed, void*, int64_t,
                                 int64_t, int64_t)>(typed_name("ts_", key, "gemm_strided_batched"));
  return {[=, &job, &key, alpha = narrowed<Element>(job.problem.alpha),
           beta = narrowed<Element>(job.problem.beta)] {
    const auto begun = [&](auto* multiply, auto... rest) {
      return multiply(library.context(), TS_ROW_MAJOR, TS_NO_TRANS + letter_a(key), TS_NO_TRANS + letter_b(key),
                      key[m], key[n], key[k], as_blas_scalar(alpha), job.x, key[lda], rest...);
    };
    library.check(key[batch] == 1 ? begun(one, job.y, key[ldb], as_blas_scalar(beta), job.out, key[ldc])
                                  : begun(many, key[stride_a], job.y, key[ldb], key[stride_b],
                                          as_blas_scalar(beta), job.out, key[ldc], key[stride_c], key[batch]));
  }};
}

Contestant gemm_bin_call(const BuiltLibrary& library, const Job& job) {
  using namespace gemm;
  return {[=, &job, &key = job.problem.key, multiply = library.function<decltype(ts_gemm_bin)>("ts_gemm_bin")] {
    library.check(multiply(library.context(), key[m], key[n], key[k], static_cast<const char*>(job.x), key[lda],
                           static_cast<const float*>(job.y), key[ldb], static_cast<float*>(job.out), key[ldc]));
  }};
}

// With arrays of addresses, which is the slowest of its forms.
Contestant trtri_call(const BuiltLibrary& library, const Job& job) {
  using namespace trtri;
  const Key& key = job.problem.key;
  const auto list = [&](const void* first, Field stride) {
    std::vector<void*> addresses(key[batch]);
    for (int64_t item = 0; item < key[batch]; ++item)
      addresses[item] = static_cast<std::byte*>(const_cast<void*>(first)) +
                        item * key[stride] * element_bytes(key, Operand::x);
    return addresses;
  };
  auto* invert = library.function<decltype(ts_ztrtri_batched)>(typed_name("ts_", key, "trtri_batched"));
  return {[=, &key, a = list(job.x, stride_a), inverses = list(job.out, stride_inv)] {
    library.check(invert(library.context(), key[uplo] == upper ? TS_UPPER : TS_LOWER,
                         key[diag] == unit ? TS_UNIT : TS_NON_UNIT, key[n], a.data(), key[lda], inverses.data(),
                         key[ldinv], key[batch]));
  }};
}

}  // namespace

Peer tilesmith_blas(const std::string& file) {
  return [library = BuiltLibrary(file)](const Job& job) -> std::vector<Contestant> {
    const Key& key = job.problem.key;
    library.set_threads(job.threads);
    if (key[0] == trtri::id) return {trtri_call(library, job)};
    if (!has_blas_call(key)) return {};
    if (key[0] == gemm_bin::id) return {gemm_bin_call(library, job)};
    return {with_element_type(key[type_field],
                              [&]<typename Element>(Element) { return gemm_call<Element>(library, job); })};
  };
}

Peer tilesmith_library(const std::string& file, int threads) {
  return [=, library = BuiltLibrary(file)](const Job& job) -> std::vector<Contestant> {
    library.set_threads(threads == 0 ? job.threads : threads);
    return {{library.plan(job.problem, job.operands, job).run}};
  };
}

}  // namespace tilesmith::bench
