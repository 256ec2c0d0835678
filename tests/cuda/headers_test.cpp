// The runtime and the stand-ins share runtime/cuda/api.h. This holds it to the installed toolkit's headers.
#include "runtime/cuda/api.h"
#include "runtime/problem/trtri.h"
// Apart, so that NVIDIA's macros do not rename what it declares.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <gtest/gtest.h>

#include <vector>

// The header overloads this one.
using ExportedGemm = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                    const void*, const void*, cudaDataType, int, long long, const void*,
                                    cudaDataType, int, long long, const void*, void*, cudaDataType, int,
                                    long long, int, cublasComputeType_t, cublasGemmAlgo_t);
constexpr decltype(static_cast<ExportedGemm*>(cublasGemmStridedBatchedEx)) exported_gemm = nullptr;
#define cublasGemmStridedBatchedEx exported_gemm  // NOLINT(readability-identifier-naming)

namespace tilesmith::cuda {
namespace {

// All that the calling convention sees of a parameter, and the size of what it points to if that is known.
struct Passed {
  size_t size;
  size_t pointee;

  bool operator==(const Passed& other) const {
    return size == other.size && (pointee == other.pointee || pointee * other.pointee == 0);
  }
};

template <typename T>
Passed passed() {
  static_assert(!std::is_floating_point_v<T> && !std::is_class_v<T>);
  using Pointee = std::remove_pointer_t<T>;
  if constexpr (std::is_pointer_v<T> && !std::is_void_v<Pointee> && requires { sizeof(Pointee); }) {
    return {sizeof(T), sizeof(Pointee)};  // NOLINT(bugprone-sizeof-expression)
  }
  return {sizeof(T), 0};  // NOLINT(bugprone-sizeof-expression)
}

template <typename Result, typename... Parameters>
std::vector<Passed> signature(Result (* /*function*/)(Parameters...)) {
  return {passed<Result>(), passed<Parameters>()...};
}

TEST(CudaHeaders, DeclareTheSameFunctions) {
#define X(name, ...)                                                 \
  EXPECT_TRUE(signature(static_cast<decltype(+::name)>(nullptr)) ==  \
              signature(static_cast<int (*)(__VA_ARGS__)>(nullptr))) \
      << #name;
  TILESMITH_DRIVER_FUNCTIONS(X)
  TILESMITH_BLAS_FUNCTIONS(X)
#undef X
}

TEST(CudaHeaders, DefineTheSameConstants) {
  const std::vector<std::pair<int, int>> constants{
      {driver_out_of_memory, CUDA_ERROR_OUT_OF_MEMORY},
      {event_without_timing, CU_EVENT_DISABLE_TIMING},
      {non_blocking_stream, CU_STREAM_NON_BLOCKING},
      {relaxed_capture, CU_STREAM_CAPTURE_MODE_RELAXED},
      {blas_invalid_value, CUBLAS_STATUS_INVALID_VALUE},
      {pedantic_math, CUBLAS_PEDANTIC_MATH},
      {pedantic_f32, CUBLAS_COMPUTE_32F_PEDANTIC},
      {pedantic_f64, CUBLAS_COMPUTE_64F_PEDANTIC},
      {blas_alloc_failed, CUBLAS_STATUS_ALLOC_FAILED},
      {blas_not_supported, CUBLAS_STATUS_NOT_SUPPORTED},
      {0, CUBLAS_OP_N},
      {1, CUBLAS_OP_T},
      {2, CUBLAS_OP_C},
      {side_right, CUBLAS_SIDE_RIGHT},
      {trtri::lower, CUBLAS_FILL_MODE_LOWER},
      {trtri::upper, CUBLAS_FILL_MODE_UPPER},
      {trtri::nonunit, CUBLAS_DIAG_NON_UNIT},
      {trtri::unit, CUBLAS_DIAG_UNIT},
      {data_types[0], CUDA_R_32F},
      {data_types[1], CUDA_R_64F},
      {data_types[2], CUDA_C_32F},
      {data_types[3], CUDA_C_64F},
      {data_types[4], CUDA_R_16BF},
      {data_types[5], CUDA_R_16F},
      {default_algorithm, CUBLAS_GEMM_DEFAULT},
      {whole_precision_reductions, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION},
      {preference_reductions, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK},
      {reduction_in_compute_type, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE},
      {any_reduction, CUBLASLT_REDUCTION_SCHEME_MASK},
      {compute_f64, CUBLAS_COMPUTE_64F},
      {default_math, CUBLAS_DEFAULT_MATH},
      {tf32_math, CUBLAS_TF32_TENSOR_OP_MATH},
      {compute_f32, CUBLAS_COMPUTE_32F},
      {compute_tf32, CUBLAS_COMPUTE_32F_FAST_TF32},
      {descriptor_trans_a, CUBLASLT_MATMUL_DESC_TRANSA},
      {descriptor_trans_b, CUBLASLT_MATMUL_DESC_TRANSB},
      {layout_batch, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT},
      {layout_stride, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET},
      {preference_workspace, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES},
      {preference_alignment_a, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES},
      {preference_alignment_a + 1, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES},
      {preference_alignment_a + 2, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES},
      {preference_alignment_a + 3, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES},
      {offsetof(Heuristic, workspace_bytes), offsetof(cublasLtMatmulHeuristicResult_t, workspaceSize)},
      {offsetof(Heuristic, state), offsetof(cublasLtMatmulHeuristicResult_t, state)}};
  for (size_t i = 0; i < constants.size(); ++i)
    EXPECT_EQ(constants[i].first, constants[i].second) << "constant " << i;
}

}  // namespace
}  // namespace tilesmith::cuda
