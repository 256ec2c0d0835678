// LIBXSMM's just-in-time kernels, dispatched beforehand. They are column-major, so A and B change places.
#include <libxsmm.h>

#include "bench/contestant.h"
#include "runtime/cpu.h"
#include "runtime/problem/gemm.h"

namespace tilesmith::bench {
namespace {

using namespace gemm;

constexpr double most_flops = 1e8;  // It blocks for no cache.

template <typename Real>
std::vector<Contestant> ways(const Job& job, const auto& dispatch) {
  const Key& key = job.problem.key;
  const auto alpha = static_cast<Real>(job.problem.alpha.real());
  const auto beta = static_cast<Real>(job.problem.beta.real());
  const int flags = LIBXSMM_GEMM_FLAGS(transposes_b(key) ? 'T' : 'N', transposes_a(key) ? 'T' : 'N');
  const int prefetch = LIBXSMM_GEMM_PREFETCH_NONE;
  const auto kernel =
      dispatch(key[n], key[m], key[k], &key[ldb], &key[lda], &key[ldc], &alpha, &beta, &flags, &prefetch);
  if (kernel == nullptr) return {};
  return {{[&job, &key, kernel, matrices = Matrices(job)] {
    for (int64_t item = 0; item < key[batch]; ++item) {
      kernel(static_cast<const Real*>(matrices.b) + item * key[stride_b],
             static_cast<const Real*>(matrices.a) + item * key[stride_a],
             static_cast<Real*>(job.out) + item * key[stride_c]);
    }
  }}};
}

}  // namespace

std::vector<Contestant> libxsmm(const Job& job) {
  const Key& key = job.problem.key;
  if (!is_plain_product(key) || is_complex(key) || flops_of(key) / key[batch] > most_flops) return {};
  // It does not know AMD's cores to have AVX-512.
  if (host_isa() == Isa::avx512 && std::getenv("LIBXSMM_TARGET") == nullptr) libxsmm_set_target_arch("clx");
  return is_double(key) ? ways<double>(job, libxsmm_dmmdispatch) : ways<float>(job, libxsmm_smmdispatch);
}

}  // namespace tilesmith::bench
