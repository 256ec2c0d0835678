// The parts of CUDA's driver and of cuBLAS that Tilesmith calls. They are declared here and loaded on first
// use, so that neither building nor linking needs the toolkit. tests/cuda/headers_test.cpp holds them to
// NVIDIA's headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace tilesmith::cuda {

using Handle = void*;  // A context, stream, event, module, function or descriptor.

enum : uint8_t {
  driver_out_of_memory = 2,
  event_without_timing = 2,
  relaxed_capture = 2,
  non_blocking_stream = 1
};
enum : uint8_t { blas_alloc_failed = 3, blas_invalid_value = 7, blas_not_supported = 15 };
enum : uint8_t { default_math = 0, pedantic_math = 2, tf32_math = 3, whole_precision_reductions = 16 };
enum : uint8_t { compute_f32 = 68, pedantic_f32 = 69, compute_f64 = 70, pedantic_f64 = 71, compute_tf32 = 77 };
enum : uint8_t { side_right = 1 };  // Its fill modes and diagonal kinds are trtri's Uplo and Diag.
inline constexpr std::array data_types{0, 1, 4, 5, 14, 2};  // For each ElementType.
enum : uint8_t { descriptor_trans_a = 3, descriptor_trans_b = 4, layout_batch = 5, layout_stride = 6 };
enum : uint8_t {
  preference_workspace = 1,
  preference_reductions = 3,
  preference_alignment_a = 5  // B's, C's and D's follow A's.
};

enum : int8_t { default_algorithm = -1, reduction_in_compute_type = 2, any_reduction = 7 };

struct Heuristic {
  std::array<uint64_t, 8> algorithm;
  size_t workspace_bytes;
  int state;
  float waves;
  std::array<int, 4> reserved;
};

// clang-format off
#define TILESMITH_DRIVER_FUNCTIONS(X) \
  X(cuInit, unsigned) \
  X(cuDriverGetVersion, int*) \
  X(cuThreadExchangeStreamCaptureMode, int*) \
  X(cuGetErrorString, int, const char**) \
  X(cuDeviceGet, int*, int) \
  X(cuDeviceGetName, char*, int, int) \
  X(cuDevicePrimaryCtxRetain, Handle*, int) \
  X(cuCtxGetCurrent, Handle*) \
  X(cuCtxSetCurrent, Handle) \
  X(cuCtxGetDevice, int*) \
  X(cuCtxGetId, Handle, unsigned long long*) \
  X(cuCtxPushCurrent_v2, Handle) \
  X(cuCtxPopCurrent_v2, Handle*) \
  X(cuCtxSynchronize, void) \
  X(cuMemAlloc_v2, void**, size_t) \
  X(cuMemFree_v2, void*) \
  X(cuMemcpyHtoDAsync_v2, void*, const void*, size_t, Handle) \
  X(cuMemcpyDtoH_v2, void*, const void*, size_t) \
  X(cuStreamCreate, Handle*, unsigned) \
  X(cuStreamDestroy_v2, Handle) \
  X(cuStreamSynchronize, Handle) \
  X(cuStreamIsCapturing, Handle, int*) \
  X(cuStreamWaitEvent, Handle, Handle, unsigned) \
  X(cuEventCreate, Handle*, unsigned) \
  X(cuEventRecord, Handle, Handle) \
  X(cuEventSynchronize, Handle) \
  X(cuEventElapsedTime, float*, Handle, Handle) \
  X(cuEventDestroy_v2, Handle) \
  X(cuModuleLoadData, Handle*, const void*) \
  X(cuModuleGetFunction, Handle*, Handle, const char*) \
  X(cuModuleUnload, Handle) \
  X(cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**, void**)

#define TILESMITH_TYPED_BLAS_FUNCTIONS(X, T) \
  X(cublas##T##gemmBatched, Handle, int, int, int, int, int, const void*, const void*, int, const void*, int, \
    const void*, void*, int, int) \
  X(cublas##T##trsm_v2, Handle, int, int, int, int, int, int, const void*, const void*, int, void*, int) \
  X(cublas##T##trsmBatched, Handle, int, int, int, int, int, int, const void*, const void*, int, const void*, int, int) \
  X(cublas##T##geam, Handle, int, int, int, int, const void*, const void*, int, const void*, const void*, int, void*, int)

#define TILESMITH_BLAS_FUNCTIONS(X) \
  X(cublasCreate_v2, Handle*) \
  X(cublasDestroy_v2, Handle) \
  X(cublasSetStream_v2, Handle, Handle) \
  X(cublasSetMathMode, Handle, int) \
  X(cublasGemmStridedBatchedEx, Handle, int, int, int, int, int, const void*, const void*, int, int, long long, \
    const void*, int, int, long long, const void*, void*, int, int, long long, int, int, int) \
  TILESMITH_TYPED_BLAS_FUNCTIONS(X, S) \
  TILESMITH_TYPED_BLAS_FUNCTIONS(X, D) \
  TILESMITH_TYPED_BLAS_FUNCTIONS(X, C) \
  TILESMITH_TYPED_BLAS_FUNCTIONS(X, Z) \
  X(cublasLtMatmulDescCreate, Handle*, int, int) \
  X(cublasLtMatmulDescSetAttribute, Handle, int, const void*, size_t) \
  X(cublasLtMatmulDescDestroy, Handle) \
  X(cublasLtMatrixLayoutCreate, Handle*, int, uint64_t, uint64_t, int64_t) \
  X(cublasLtMatrixLayoutSetAttribute, Handle, int, const void*, size_t) \
  X(cublasLtMatrixLayoutDestroy, Handle) \
  X(cublasLtMatmulPreferenceCreate, Handle*) \
  X(cublasLtMatmulPreferenceSetAttribute, Handle, int, const void*, size_t) \
  X(cublasLtMatmulPreferenceDestroy, Handle) \
  X(cublasLtMatmulAlgoGetHeuristic, Handle, Handle, Handle, Handle, Handle, Handle, Handle, int, Heuristic*, int*) \
  X(cublasLtMatmul, Handle, Handle, const void*, const void*, Handle, const void*, Handle, const void*, const void*, \
    Handle, void*, Handle, const void*, void*, size_t, Handle)
// clang-format on

[[noreturn]] void throw_driver_error(const char* function, int status);
[[noreturn]] void throw_blas_error(const char* function, int status);

// Calling it throws an Error for any status but success.
template <auto fail, typename Signature>
struct Function {
  const char* name;
  Signature* unchecked = nullptr;

  template <typename... Arguments>
  void operator()(Arguments... arguments) const {
    if (const int status = unchecked(arguments...); status != 0) fail(name, status);
  }
};

struct Driver {
#define X(name, ...) Function<throw_driver_error, int(__VA_ARGS__)> name{#name};
  TILESMITH_DRIVER_FUNCTIONS(X)
#undef X
};

struct Blas {
#define X(name, ...) Function<throw_blas_error, int(__VA_ARGS__)> name{#name};
  TILESMITH_BLAS_FUNCTIONS(X)
#undef X
};

// Each throws an Error with TS_NO_DEVICE where its library, or a GPU, is missing.
const Driver& driver();
const Blas& blas();

}  // namespace tilesmith::cuda
