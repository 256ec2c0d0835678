#include "bench/contestant.h"
#include "runtime/cuda/resources.h"
#include "runtime/problem/element.h"
#include "runtime/problem/gemm.h"
#include "runtime/problem/trtri.h"

namespace tilesmith::bench {

namespace {

// cuBLAS has no trtri. This copies identities to the output, and solves with them.
std::vector<Contestant> solving(const Job& job) {
  using namespace trtri;
  const Key& key = job.problem.key;
  const int64_t area = int64_t{key[n]} * key[n];
  if (key[type_field] != f32 ||
      operand_bytes(key)[Operand::out] != key[batch] * area * element_bytes(key, Operand::x))
    return {};
  std::vector<float> identities(key[batch] * area);
  std::vector<const float*> addresses(2 * size_t{1} * key[batch]);
  for (int64_t item = 0; item < key[batch]; ++item) {
    for (int64_t i = 0; i < key[n]; ++i) identities[item * area + i * key[n] + i] = 1;
    addresses[item] = static_cast<const float*>(job.x) + item * key[stride_a];
    addresses[key[batch] + item] = static_cast<float*>(job.out) + item * area;
  }
  const auto on_device = [](const auto& values) {
    const auto bytes = static_cast<int64_t>(std::span(values).size_bytes());
    std::shared_ptr<void> memory = cuda::allocate(bytes);
    cuda::upload(memory.get(), static_cast<const void*>(values.data()), bytes);
    return memory;
  };
  const cuda::Blas& blas = cuda::blas();
  const std::shared_ptr<void> handle = cuda::make_owned(blas.cublasCreate_v2, blas.cublasDestroy_v2);
  return {{[&, handle, identity = on_device(identities), lists = on_device(addresses)] {
    const float one = 1;
    const float zero = 0;
    blas.cublasSgeam(handle.get(), 0, 0, key[n], key[n] * key[batch], &one, identity.get(), key[n], &zero,
                     job.out, key[n], job.out, key[n]);
    blas.cublasStrsmBatched(
        handle.get(), cuda::side_right, key[uplo], 0, key[diag], key[n], key[n], &one, lists.get(), key[lda],
        static_cast<std::byte*>(lists.get()) + key[batch] * sizeof(float*), key[n], key[batch]);
  }}};
}

}  // namespace

std::vector<Contestant> cublas(const Job& job) {
  using namespace gemm;
  const Key& key = job.problem.key;
  if (key[0] == trtri::id) return solving(job);
  if (key[0] != gemm::id || has_epilogue(key) || accumulator_for(input_type(key)) != f32 ||
      key[constant] != no_constant)
    return {};
  const cuda::Blas& blas = cuda::blas();
  const std::shared_ptr<void> handle = cuda::make_owned(blas.cublasCreate_v2, blas.cublasDestroy_v2);
  blas.cublasSetMathMode(handle.get(), cuda::whole_precision_reductions);
  return {{[&, handle] {
    const int trans_a = transposes_a(key) ? 1 : 0;
    const int trans_b = transposes_b(key) ? 1 : 0;
    const auto alpha = narrowed<float>(job.problem.alpha);
    const auto beta = narrowed<float>(job.problem.beta);
    const int inputs = cuda::data_types[input_type(key)];
    blas.cublasGemmStridedBatchedEx(
        handle.get(), trans_b, trans_a, key[n], key[m], key[k], &alpha, job.y, inputs, key[ldb], key[stride_b],
        job.x, inputs, key[lda], key[stride_a], &beta, job.out, cuda::data_types[out_type(key)], key[ldc],
        key[stride_c], key[batch],
        job.problem.accuracy == Accuracy::tf32 ? cuda::compute_tf32 : cuda::compute_f32,
        cuda::default_algorithm);
  }}};
}

}  // namespace tilesmith::bench
