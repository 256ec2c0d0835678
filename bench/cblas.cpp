// The peers that have the interfaces of CBLAS and LAPACK.
#include "bench/cblas.h"

#include "runtime/problem/trtri.h"
#include "tuner/system/shared_library.h"

namespace tilesmith::bench {
namespace {

using namespace gemm;

constexpr const char* mkl_file = TILESMITH_PEERS "/lib/libmkl_rt.so";

template <typename Element>
Contestant looping_gemm(const Job& job, const char* library) {
  using Passed = decltype(as_blas_scalar(Element{}));
  const Key& key = job.problem.key;
  auto* multiply = load_function<void(int, int, int, int, int, int, Passed, const void*, int, const void*, int,
                                      Passed, void*, int)>(library, typed_name("cblas_", key, "gemm").c_str());
  return {[&job, &key, multiply, matrices = Matrices(job), alpha = narrowed<Element>(job.problem.alpha),
           beta = narrowed<Element>(job.problem.beta)] {
    for (int64_t item = 0; item < key[batch]; ++item) {
      multiply(TS_ROW_MAJOR, TS_NO_TRANS + letter_a(key), TS_NO_TRANS + letter_b(key), key[m], key[n], key[k],
               as_blas_scalar(alpha), static_cast<const Element*>(matrices.a) + item * key[stride_a], key[lda],
               static_cast<const Element*>(matrices.b) + item * key[stride_b], key[ldb], as_blas_scalar(beta),
               static_cast<Element*>(job.out) + item * key[stride_c], key[ldc]);
    }
  }};
}

std::vector<Contestant> cblas(const Job& job, const char* library) {
  if (job.problem.key[0] == trtri::id) return lapack_trtri(job, library);
  if (!is_plain_product(job.problem.key)) return {};
  return {with_element_type(job.problem.key[type_field],
                            [&]<typename Element>(Element) { return looping_gemm<Element>(job, library); })};
}

// With the constant packed beforehand.
Contestant packed_sgemm(const Job& job) {
  enum : uint8_t { is_packed = 151, a_matrix = 161, b_matrix = 162 };
  const Key& key = job.problem.key;
  const bool is_a = key[constant] == constant_a;
  const int which = is_a ? a_matrix : b_matrix;
  const Matrices matrices(job);
  const GuardedBuffer packed = GuardedBuffer::after_guard(load_function<int64_t(int, int, int, int)>(
      mkl_file, "cblas_sgemm_pack_get_size")(which, key[m], key[n], key[k]));
  load_function<void(int, int, int, int, int, int, float, const void*, int, void*)>(
      mkl_file, "cblas_sgemm_pack")(TS_ROW_MAJOR, which, TS_NO_TRANS + (is_a ? letter_a(key) : letter_b(key)),
                                    key[m], key[n], key[k], narrowed<float>(job.problem.alpha),
                                    is_a ? matrices.a : matrices.b, key[is_a ? lda : ldb], packed.data());
  auto* compute =
      load_function<void(int, int, int, int, int, int, const void*, int, const void*, int, float, void*, int)>(
          mkl_file, "cblas_sgemm_compute");
  return {[=, &job, &key] {
    compute(TS_ROW_MAJOR, is_a ? is_packed : TS_NO_TRANS + letter_a(key),
            is_a ? TS_NO_TRANS + letter_b(key) : is_packed, key[m], key[n], key[k],
            is_a ? packed.data() : matrices.a, key[lda], is_a ? matrices.b : packed.data(), key[ldb],
            narrowed<float>(job.problem.beta), job.out, key[ldc]);
  }};
}

}  // namespace

Peer tilesmith_dropin(const std::string& folder) {
  return [file = folder + "/lib/libtilesmith_blas.so"](const Job& job) {
    const Key& key = job.problem.key;
    // Only the peers widen gemm_bin's A.
    const bool has_routine = key[0] == trtri::id || (key[0] != gemm_bin::id && has_blas_call(key));
    return has_routine ? cblas(job, file.c_str()) : std::vector<Contestant>();
  };
}

std::vector<Contestant> openblas(const Job& job) { return cblas(job, TILESMITH_PEERS "/lib/libopenblas.so"); }

std::vector<Contestant> mkl(const Job& job) {
  constexpr int gnu_threads = 3;  // The OpenMP that the other libraries use.
  load_function<int(int)>(mkl_file, "MKL_Set_Threading_Layer")(gnu_threads);
  const Key& key = job.problem.key;
  std::vector<Contestant> ways = cblas(job, mkl_file);
  if (is_plain_product(key) && key[constant] != no_constant && key[type_field] == f32 && key[batch] == 1)
    ways.push_back(packed_sgemm(job));
  return ways;
}

}  // namespace tilesmith::bench
