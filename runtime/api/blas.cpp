#include <algorithm>

#include "runtime/api/context.h"
#include "runtime/problem/gemm.h"

using namespace tilesmith;

namespace {

int32_t checked_size(std::string_view name, int64_t value, int64_t minimum) {
  if (value < minimum) reject("{} is {}, but must be at least {}", name, value, minimum);
  if (value > max_size) unsupported("{} is {}, past the limit of {}", name, value, max_size);
  return static_cast<int32_t>(value);
}

bool is_transposed(std::string_view name, int trans) {
  if (trans < TS_NO_TRANS || trans > TS_CONJ_TRANS) reject("{} is {}, which is no ts_transpose", name, trans);
  return trans != TS_NO_TRANS;
}

bool is_row_major(int layout) {
  if (layout != TS_ROW_MAJOR && layout != TS_COL_MAJOR) reject("layout is {}, which is no ts_layout", layout);
  return layout == TS_ROW_MAJOR;
}

}  // namespace

ts_status ts_sgemm(ts_context* context, ts_layout layout, ts_transpose trans_a, ts_transpose trans_b, int64_t m,
                   int64_t n, int64_t k, float alpha, const float* a, int64_t lda, const float* b, int64_t ldb,
                   float beta, float* c, int64_t ldc) {
  return ts_sgemm_strided_batched(context, layout, trans_a, trans_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta,
                                  c, ldc, 0, 1);
}

ts_status ts_sgemm_strided_batched(ts_context* context, ts_layout layout, ts_transpose trans_a,
                                   ts_transpose trans_b, int64_t m, int64_t n, int64_t k, float alpha,
                                   const float* a, int64_t lda, int64_t stride_a, const float* b, int64_t ldb,
                                   int64_t stride_b, float beta, float* c, int64_t ldc, int64_t stride_c,
                                   int64_t batch) {
  return guarded(context, [&] {
    const bool row_major = is_row_major(layout);
    const bool transposes_a = is_transposed("trans_a", trans_a);
    const bool transposes_b = is_transposed("trans_b", trans_b);
    Problem problem{.key = {gemm::id}, .alpha = alpha, .beta = beta};
    Key& key = problem.key;
    key[gemm::m] = checked_size("m", m, 0);
    key[gemm::n] = checked_size("n", n, 0);
    key[gemm::k] = checked_size("k", k, 0);
    key[gemm::lda] = checked_size("lda", lda, std::max<int64_t>(1, row_major != transposes_a ? k : m));
    key[gemm::ldb] = checked_size("ldb", ldb, std::max<int64_t>(1, row_major != transposes_b ? n : k));
    key[gemm::ldc] = checked_size("ldc", ldc, std::max<int64_t>(1, row_major ? n : m));
    key[gemm::batch] = checked_size("batch", batch, 0);
    if (batch > 1) {
      key[gemm::stride_a] = checked_size("stride_a", stride_a, 0);
      key[gemm::stride_b] = checked_size("stride_b", stride_b, 0);
      key[gemm::stride_c] = checked_size("stride_c", stride_c, 0);
    }
    key[device_field] = context->device;
    key[gemm::trans] = gemm::trans_field(transposes_a, transposes_b);
    if (!row_major) {  // Read by rows, column-major C = A B is C' = B' A'.
      std::swap(key[gemm::m], key[gemm::n]);
      std::swap(key[gemm::lda], key[gemm::ldb]);
      std::swap(key[gemm::stride_a], key[gemm::stride_b]);
      key[gemm::trans] = gemm::trans_field(transposes_b, transposes_a);
    }
    if (m == 0 || n == 0 || batch == 0) return;
    gemm::operation().finish(problem);
    require(c, "c");
    if (alpha == 0 || k == 0) {
      context->scale_output(problem, c);
      return;
    }
    require(a, "a");
    require(b, "b");
    context->run(context->kernel_for(problem).kernel, problem,
                 {.x = row_major ? a : b, .y = row_major ? b : a, .out = c});
  });
}
