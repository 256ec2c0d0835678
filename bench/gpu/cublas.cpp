#include "bench/contestant.h"
#include "runtime/cuda/resources.h"
#include "runtime/problem/element.h"
#include "runtime/problem/gemm.h"

namespace tilesmith::bench {

std::vector<Contestant> cublas(const Job& job) {
  using namespace gemm;
  const Key& key = job.problem.key;
  if (key[0] != gemm::id || has_ending(key) || key[type_field] != f32 || key[constant] != no_constant)
    return {};
  const cuda::Blas& blas = cuda::blas();
  const std::shared_ptr<void> handle = cuda::make_owned(blas.cublasCreate_v2, blas.cublasDestroy_v2);
  if (job.problem.accuracy == Accuracy::tf32) blas.cublasSetMathMode(handle.get(), cuda::tf32_math);
  return {{[&, handle] {
    const int trans_a = transposes_a(key) ? 1 : 0;
    const int trans_b = transposes_b(key) ? 1 : 0;
    const auto alpha = narrowed<float>(job.problem.alpha);
    const auto beta = narrowed<float>(job.problem.beta);
    if (key[batch] == 1) {
      blas.cublasSgemm_v2(handle.get(), trans_b, trans_a, key[n], key[m], key[k], &alpha, job.y, key[ldb],
                          job.x, key[lda], &beta, job.out, key[ldc]);
    } else {
      blas.cublasSgemmStridedBatched(handle.get(), trans_b, trans_a, key[n], key[m], key[k], &alpha, job.y,
                                     key[ldb], key[stride_b], job.x, key[lda], key[stride_a], &beta, job.out,
                                     key[ldc], key[stride_c], key[batch]);
    }
  }}};
}

}  // namespace tilesmith::bench
