/* Tilesmith: tuned matrix products, convolutions and triangular inverses.
 *
 * No call compiles, tunes, throws or aborts, and none prints unless logging is on. A call that fails leaves its
 * reason in ts_context_error(), and its output untouched unless its status says otherwise. Pointers need only
 * their element's alignment: that of a real for a complex one on the CPU, and its whole size on the GPU. */
#ifndef TILESMITH_H
#define TILESMITH_H

/* NOLINTBEGIN(modernize-*, performance-enum-size): this header is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TS_API __attribute__((visibility("default")))

/* A call checks, in order: the context; enumerators; sizes; whether it is empty, which is a success; pointers;
 * memory. */
typedef enum {
  TS_OK = 0,
  TS_INVALID_ARGUMENT = 1, /* A bad enumerator or setting, or a malformed or impossible problem. */
  TS_UNSUPPORTED = 2,      /* Meaningful, but past a limit or without a kernel in this library. */
  TS_OUT_OF_MEMORY = 3,    /* Or the caller's workspace is too small. */
  TS_INTERNAL_ERROR = 4,
  TS_NO_DEVICE = 5,       /* There is no GPU, no CUDA driver or no cuBLAS. */
  TS_DEVICE_ERROR = 6,    /* CUDA or cuBLAS refused a call. The output may be partly written. */
  TS_INVALID_CONTEXT = 7, /* It is NULL. */
  TS_INVALID_SIZE = 8,    /* A size, a leading dimension or a stride. */
  TS_INVALID_POINTER = 9, /* NULL where the call needs it, or given where the problem takes none. */
  TS_SINGULAR = 10        /* A zero on a diagonal. Such a matrix is left out, and the others are inverted. */
} ts_status;

/* Threads, workspace and the last error. Use one per calling thread. */
typedef struct ts_context ts_context;

/* A problem bound to a kernel and its packed weights. Immutable, so threads may share it. */
typedef struct ts_plan ts_plan;

typedef struct {        /* Fields are added at the end. Zero means absent. */
  const void* x;        /* The image, the queries, trtri's matrices, or gemm's A. With const=a, its B. */
  const void* y;        /* scale's factors, the keys, or gemm's B. NULL with const=. */
  void* out;            /* May equal `residual`, or trtri's `x`. Must not overlap an input otherwise. */
  const void* residual; /* Laid out as `out`. NULL unless the problem has `residual=`. */
  int64_t size; /* This call's size, if the problem has a range such as `m=1..512`. Else it is not read. */
  const void *z, *mask; /* attention's values and its mask. No other operation reads these fields. */
} ts_args;

/* A new context uses every CPU that the process may use, or as OMP_NUM_THREADS says. */
TS_API ts_status ts_context_create(ts_context** context);
/* From 1 to 1024 threads, or 0 for the default. */
TS_API ts_status ts_context_set_threads(ts_context* context, int threads);
typedef enum { TS_DEVICE_CPU = 0, TS_DEVICE_CUDA = 1 } ts_device;
/* Where the BLAS-shaped calls run and their matrices are; at first, the CPU. A plan's problem names its own. */
TS_API ts_status ts_context_set_device(ts_context* context, ts_device device);
/* The cudaStream_t or CUstream on which GPU calls queue their work; at first, NULL. They run in the calling
 * thread's current CUDA context, and return without waiting. */
TS_API ts_status ts_context_set_stream(ts_context* context, void* stream);
/* Calls task(closure, i) once for each i from 0 to count - 1, on any threads and in any order, and returns when
 * all have. The tasks never wait for each other. `count` is at most the context's thread count. */
typedef void (*ts_run_tasks)(void* pool, int count, void (*task)(void* closure, int i), void* closure);
/* Runs the context's parallel work through `run`, which is given `pool`. NULL goes back to the context's own
 * threads. */
TS_API ts_status ts_context_set_thread_pool(ts_context* context, ts_run_tasks run, void* pool);
/* Gives the context's calls on `device` this memory for their workspace, so that they allocate none. The GPU's
 * must be aligned to 256 bytes. NULL goes back to the context's own. */
TS_API ts_status ts_context_set_workspace(ts_context* context, ts_device device, void* memory, size_t bytes);
/* Between these two, BLAS-shaped calls and ts_plan_run only check their sizes, and their matrices may be NULL.
 * `bytes` gets the most workspace that any of them takes, at the context's thread count. */
TS_API ts_status ts_context_begin_workspace_query(ts_context* context);
TS_API ts_status ts_context_end_workspace_query(ts_context* context, size_t* bytes);
/* Replaces what TILESMITH_LOG set. `layers` lists any of trace, bench and profile, with commas between. Each
 * goes to stderr, or is added to a file: "trace,profile=calls.txt". NULL or "" turns logging off. */
TS_API ts_status ts_context_set_log(ts_context* context, const char* layers);
/* If the latest failed call gave TS_SINGULAR: the first such matrix of its batch, and the first zero on that
 * diagonal. Both count from 0. Otherwise both are -1. */
TS_API ts_status ts_context_singular(const ts_context* context, int64_t* matrix, int64_t* index);
/* Why the latest failed call on this context failed; empty if none has. Valid until the next call. */
TS_API const char* ts_context_error(const ts_context* context);
TS_API void ts_context_destroy(ts_context* context);

/* Picks the kernel for `problem` and the context's thread count. Copies and packs `weights` (conv's filters, or
 * gemm's `const=` matrix; else NULL) and `bias` (a value for each filter, or along gemm's `bias=` axis; NULL
 * for none), from host memory. The plan may outlive the context. If a size is a range, the plan runs any size
 * in it, on one copy of the weights. */
TS_API ts_status ts_plan_create(ts_context* context, const char* problem, const void* weights, const void* bias,
                                ts_plan** plan);
/* Weights that plans of several sizes share. It reads `values` again whenever a plan needs them in a new packed
 * form, so they must stay unchanged until it is destroyed. Threads may share it, and its plans may outlive it.
 */
typedef struct ts_weights ts_weights;
TS_API ts_status ts_weights_create(ts_context* context, const void* values, ts_weights** weights);
TS_API void ts_weights_destroy(ts_weights* weights);
/* As ts_plan_create, but the plans on the CPU whose kernels pack `weights` alike hold one copy between them. */
TS_API ts_status ts_plan_create_shared(ts_context* context, const char* problem, ts_weights* weights,
                                       const void* bias, ts_plan** plan);
/* Allocates only when the context's workspace has to grow. */
TS_API ts_status ts_plan_run(ts_context* context, const ts_plan* plan, const ts_args* args);
/* Describes the plan's kernel: "tuned" or "generic", then its instruction set and its schedule. For a range, it
 * is the one that serves every size. */
TS_API const char* ts_plan_kernel(const ts_plan* plan);
/* The memory that the plan's packed weights take. */
TS_API size_t ts_plan_packed_bytes(const ts_plan* plan);
/* The workspace that running the plan takes in this context, as a workspace query would give it. For a range,
 * it is the most that any size takes. */
TS_API size_t ts_plan_workspace_bytes(const ts_context* context, const ts_plan* plan);
TS_API void ts_plan_destroy(ts_plan* plan);

typedef enum { TS_F32 = 0, TS_F64 = 1, TS_C32 = 2, TS_C64 = 3, TS_BYTE = 4, TS_BF16 = 5, TS_F16 = 6 } ts_type;
typedef struct {
  ts_type type;
  int rank; /* 0 if the problem has no such operand. */
  int64_t shape[4];
  int64_t strides[4]; /* In elements. */
} ts_tensor;
typedef struct {
  ts_tensor x, y, out, residual, weights, bias;
  ts_device device;
  int reads_out;                 /* beta is not 0. */
  int may_be_in_place;           /* `out` may equal `x`. */
  int64_t least_size, most_size; /* Of its range, or both 0. */
  ts_tensor z, mask;             /* Written only for attention, so zero them first. */
} ts_operands;
/* Gives the layout of each operand that a plan for `problem` takes. `size` is one of its range, or 0 for the
 * largest. Matrices are described as they are stored, after an axis for the batch unless their stride is 0. */
TS_API ts_status ts_describe(ts_context* context, const char* problem, int64_t size, ts_operands* operands);

/* The values are CBLAS's. */
typedef enum { TS_ROW_MAJOR = 101, TS_COL_MAJOR = 102 } ts_layout;
typedef enum { TS_NO_TRANS = 111, TS_TRANS = 112, TS_CONJ_TRANS = 113 } ts_transpose;

/* C = alpha op(A) op(B) + beta C, as cblas_?gemm. With beta = 0, C is not read. With alpha = 0 or k = 0, A and
 * B are not read. With m = 0 or n = 0, nothing is written. A complex number is its real part and then its
 * imaginary part, and a complex alpha or beta is passed by its address in host memory. */
TS_API ts_status ts_sgemm(ts_context* context, ts_layout layout, ts_transpose trans_a, ts_transpose trans_b,
                          int64_t m, int64_t n, int64_t k, float alpha, const float* a, int64_t lda,
                          const float* b, int64_t ldb, float beta, float* c, int64_t ldc);
TS_API ts_status ts_dgemm(ts_context* context, ts_layout layout, ts_transpose trans_a, ts_transpose trans_b,
                          int64_t m, int64_t n, int64_t k, double alpha, const double* a, int64_t lda,
                          const double* b, int64_t ldb, double beta, double* c, int64_t ldc);
TS_API ts_status ts_cgemm(ts_context* context, ts_layout layout, ts_transpose trans_a, ts_transpose trans_b,
                          int64_t m, int64_t n, int64_t k, const void* alpha, const void* a, int64_t lda,
                          const void* b, int64_t ldb, const void* beta, void* c, int64_t ldc);
TS_API ts_status ts_zgemm(ts_context* context, ts_layout layout, ts_transpose trans_a, ts_transpose trans_b,
                          int64_t m, int64_t n, int64_t k, const void* alpha, const void* a, int64_t lda,
                          const void* b, int64_t ldb, const void* beta, void* c, int64_t ldc);

/* The same for each of `batch` triples of matrices, which lie their strides apart. A's or B's stride may be 0.
 * The Cs lie one after another, or side by side. */
TS_API ts_status ts_sgemm_strided_batched(ts_context* context, ts_layout layout, ts_transpose trans_a,
                                          ts_transpose trans_b, int64_t m, int64_t n, int64_t k, float alpha,
                                          const float* a, int64_t lda, int64_t stride_a, const float* b,
                                          int64_t ldb, int64_t stride_b, float beta, float* c, int64_t ldc,
                                          int64_t stride_c, int64_t batch);
TS_API ts_status ts_dgemm_strided_batched(ts_context* context, ts_layout layout, ts_transpose trans_a,
                                          ts_transpose trans_b, int64_t m, int64_t n, int64_t k, double alpha,
                                          const double* a, int64_t lda, int64_t stride_a, const double* b,
                                          int64_t ldb, int64_t stride_b, double beta, double* c, int64_t ldc,
                                          int64_t stride_c, int64_t batch);
TS_API ts_status ts_cgemm_strided_batched(ts_context* context, ts_layout layout, ts_transpose trans_a,
                                          ts_transpose trans_b, int64_t m, int64_t n, int64_t k,
                                          const void* alpha, const void* a, int64_t lda, int64_t stride_a,
                                          const void* b, int64_t ldb, int64_t stride_b, const void* beta,
                                          void* c, int64_t ldc, int64_t stride_c, int64_t batch);
TS_API ts_status ts_zgemm_strided_batched(ts_context* context, ts_layout layout, ts_transpose trans_a,
                                          ts_transpose trans_b, int64_t m, int64_t n, int64_t k,
                                          const void* alpha, const void* a, int64_t lda, int64_t stride_a,
                                          const void* b, int64_t ldb, int64_t stride_b, const void* beta,
                                          void* c, int64_t ldc, int64_t stride_c, int64_t batch);

/* The same for arrays of `batch` addresses. The Cs must not overlap. On the GPU, the arrays are in its memory
 * too. */
TS_API ts_status ts_sgemm_batched(ts_context* context, ts_layout layout, ts_transpose trans_a,
                                  ts_transpose trans_b, int64_t m, int64_t n, int64_t k, float alpha,
                                  const float* const* a, int64_t lda, const float* const* b, int64_t ldb,
                                  float beta, float* const* c, int64_t ldc, int64_t batch);
TS_API ts_status ts_dgemm_batched(ts_context* context, ts_layout layout, ts_transpose trans_a,
                                  ts_transpose trans_b, int64_t m, int64_t n, int64_t k, double alpha,
                                  const double* const* a, int64_t lda, const double* const* b, int64_t ldb,
                                  double beta, double* const* c, int64_t ldc, int64_t batch);
TS_API ts_status ts_cgemm_batched(ts_context* context, ts_layout layout, ts_transpose trans_a,
                                  ts_transpose trans_b, int64_t m, int64_t n, int64_t k, const void* alpha,
                                  const void* const* a, int64_t lda, const void* const* b, int64_t ldb,
                                  const void* beta, void* const* c, int64_t ldc, int64_t batch);
TS_API ts_status ts_zgemm_batched(ts_context* context, ts_layout layout, ts_transpose trans_a,
                                  ts_transpose trans_b, int64_t m, int64_t n, int64_t k, const void* alpha,
                                  const void* const* a, int64_t lda, const void* const* b, int64_t ldb,
                                  const void* beta, void* const* c, int64_t ldc, int64_t batch);

/* Row-major C += A B on the CPU, where a zero byte of A means -1 and any other +1, as in darknet's gemm_bin. */
TS_API ts_status ts_gemm_bin(ts_context* context, int64_t m, int64_t n, int64_t k, const char* a, int64_t lda,
                             const float* b, int64_t ldb, float* c, int64_t ldc);

/* The values are CBLAS's. */
typedef enum { TS_UPPER = 121, TS_LOWER = 122 } ts_uplo;
typedef enum { TS_NON_UNIT = 131, TS_UNIT = 132 } ts_diag;

/* Inverts a column-major triangular matrix. Its other triangle, and a unit diagonal, may hold anything.
 *
 * Out of place, all n x n elements of `inv` are written, with zeros in the other triangle. In place (inv = a
 * and ldinv = lda), the other triangle and a unit diagonal stay untouched, as in LAPACK. With a zero on its
 * diagonal, nothing of a matrix or its inverse is written, and the call returns TS_SINGULAR. */
TS_API ts_status ts_strtri(ts_context* context, ts_uplo uplo, ts_diag diag, int64_t n, const float* a,
                           int64_t lda, float* inv, int64_t ldinv);
TS_API ts_status ts_dtrtri(ts_context* context, ts_uplo uplo, ts_diag diag, int64_t n, const double* a,
                           int64_t lda, double* inv, int64_t ldinv);
TS_API ts_status ts_ctrtri(ts_context* context, ts_uplo uplo, ts_diag diag, int64_t n, const void* a,
                           int64_t lda, void* inv, int64_t ldinv);
TS_API ts_status ts_ztrtri(ts_context* context, ts_uplo uplo, ts_diag diag, int64_t n, const void* a,
                           int64_t lda, void* inv, int64_t ldinv);

/* The same for `batch` matrices, which lie their strides apart. They lie one after another, or side by side,
 * and so do their inverses. `stride_a` may also be 0. In place, the strides are equal. */
TS_API ts_status ts_strtri_strided_batched(ts_context* context, ts_uplo uplo, ts_diag diag, int64_t n,
                                           const float* a, int64_t lda, int64_t stride_a, float* inv,
                                           int64_t ldinv, int64_t stride_inv, int64_t batch);
TS_API ts_status ts_dtrtri_strided_batched(ts_context* context, ts_uplo uplo, ts_diag diag, int64_t n,
                                           const double* a, int64_t lda, int64_t stride_a, double* inv,
                                           int64_t ldinv, int64_t stride_inv, int64_t batch);
TS_API ts_status ts_ctrtri_strided_batched(ts_context* context, ts_uplo uplo, ts_diag diag, int64_t n,
                                           const void* a, int64_t lda, int64_t stride_a, void* inv,
                                           int64_t ldinv, int64_t stride_inv, int64_t batch);
TS_API ts_status ts_ztrtri_strided_batched(ts_context* context, ts_uplo uplo, ts_diag diag, int64_t n,
                                           const void* a, int64_t lda, int64_t stride_a, void* inv,
                                           int64_t ldinv, int64_t stride_inv, int64_t batch);

/* The same for arrays of `batch` addresses. An inverse may be its own matrix, and must overlap nothing else. On
 * the GPU, the arrays are in its memory too. */
TS_API ts_status ts_strtri_batched(ts_context* context, ts_uplo uplo, ts_diag diag, int64_t n,
                                   const float* const* a, int64_t lda, float* const* inv, int64_t ldinv,
                                   int64_t batch);
TS_API ts_status ts_dtrtri_batched(ts_context* context, ts_uplo uplo, ts_diag diag, int64_t n,
                                   const double* const* a, int64_t lda, double* const* inv, int64_t ldinv,
                                   int64_t batch);
TS_API ts_status ts_ctrtri_batched(ts_context* context, ts_uplo uplo, ts_diag diag, int64_t n,
                                   const void* const* a, int64_t lda, void* const* inv, int64_t ldinv,
                                   int64_t batch);
TS_API ts_status ts_ztrtri_batched(ts_context* context, ts_uplo uplo, ts_diag diag, int64_t n,
                                   const void* const* a, int64_t lda, void* const* inv, int64_t ldinv,
                                   int64_t batch);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size) */

#endif
