#include "bench/contestant.h"
#include "bench/shared_library.h"
#include "runtime/include/tilesmith.h"
#include "runtime/problem/gemm.h"

namespace tilesmith::bench {

std::vector<Contestant> openblas(const Job& job) {
  using namespace gemm;
  const Key& key = job.problem.key;
  if (key[0] != gemm::id || has_ending(key)) return {};
  using Sgemm =
      void(int, int, int, int, int, int, float, const float*, int, const float*, int, float, float*, int);
  auto* sgemm = load_function<Sgemm>(TILESMITH_PEERS "/lib/libopenblas.so", "cblas_sgemm");
  return {{[&, sgemm] {
    for (int64_t item = 0; item < key[batch]; ++item) {
      sgemm(TS_ROW_MAJOR, transposes_a(key) ? TS_TRANS : TS_NO_TRANS,
            transposes_b(key) ? TS_TRANS : TS_NO_TRANS, key[m], key[n], key[k], job.problem.alpha,
            job.x + item * key[stride_a], key[lda], job.y + item * key[stride_b], key[ldb], job.problem.beta,
            job.out + item * key[stride_c], key[ldc]);
    }
  }}};
}

}  // namespace tilesmith::bench
