#include "runtime/cuda/cublas.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "runtime/problem/element.h"

// cuBLAS's function of this name for an ElementType.
#define TYPED(name, type) \
  (std::array{blas().cublasS##name, blas().cublasD##name, blas().cublasC##name, blas().cublasZ##name}[type])

namespace tilesmith::cuda {
namespace {

// Read by columns, row-major C = A B is C' = B' A'.
BlasProduct by_columns(BlasProduct p) {
  std::swap(p.a, p.b);
  std::swap(p.m, p.n);
  std::swap(p.trans_a, p.trans_b);
  std::swap(p.lda, p.ldb);
  std::swap(p.stride_a, p.stride_b);
  return p;
}

// Of each matrix of the batch, as far as cuBLASLt cares.
int32_t alignment(ElementType type, const void* matrix, int32_t stride) {
  return 1 << std::countr_zero(reinterpret_cast<uintptr_t>(matrix) | uintptr_t{1} * stride * bytes_of(type) |
                               256U);
}

// These variables change what cuBLAS's default arithmetic is. Its pedantic arithmetic is always the standard
// one, but may be slower.
bool must_be_pedantic() {
  return std::ranges::any_of(
      std::array{"NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION", "CUBLAS_EMULATE_DOUBLE_PRECISION"},
      [](const char* variable) {
        const char* value = std::getenv(variable);
        return value != nullptr && std::string_view(value) != "0";
      });
}

// cuBLASLt has narrower limits than cuBLAS, as on a batch's length. A call that it refuses has done nothing.
template <typename... Arguments>
bool accepts(const auto& function, Arguments... arguments) {
  const int status = function.unchecked(arguments...);
  if (status != 0 && status != blas_not_supported && status != blas_invalid_value)
    throw_blas_error(function.name, status);
  return status == 0;
}

void set(const auto& setter, const Owned& descriptor, int attribute, auto value) {
  setter(descriptor.get(), attribute, &value, sizeof value);
}

Owned layout(ElementType type, int rows, int columns, bool is_transposed, int pitch, int32_t batch,
             int64_t stride) {
  if (is_transposed) std::swap(rows, columns);
  Owned made = make_owned(blas().cublasLtMatrixLayoutCreate, blas().cublasLtMatrixLayoutDestroy,
                          data_types[type], rows, columns, pitch);
  set(blas().cublasLtMatrixLayoutSetAttribute, made, layout_batch, batch);
  set(blas().cublasLtMatrixLayoutSetAttribute, made, layout_stride, stride);
  return made;
}

}  // namespace

Cublas::Cublas()
    : handle_(make_owned(blas().cublasCreate_v2, blas().cublasDestroy_v2)), is_pedantic_(must_be_pedantic()) {}

// The variables leave 16-bit types alone, whose tensor cores pedantic arithmetic may forgo.
bool Cublas::is_pedantic_for(ElementType type) const { return is_pedantic_ && !is_16_bit(type); }

int Cublas::compute_type(const BlasProduct& product) const {
  if (product.allows_tf32 != 0) return compute_tf32;
  if (has_doubles(product.type)) return is_pedantic_for(product.type) ? pedantic_f64 : compute_f64;
  return is_pedantic_for(product.type) ? pedantic_f32 : compute_f32;
}

void Cublas::configure(Handle stream, ElementType type, bool allows_tf32) {
  // By default, the parts of a split sum may be rounded to a 16-bit output's type.
  const int math_mode = whole_precision_reductions | int{allows_tf32             ? tf32_math
                                                         : is_pedantic_for(type) ? pedantic_math
                                                                                 : default_math};
  if (stream != stream_) blas().cublasSetStream_v2(handle_.get(), stream);
  stream_ = stream;
  if (math_mode != math_mode_) blas().cublasSetMathMode(handle_.get(), math_mode);
  math_mode_ = math_mode;
}

const Cublas::LtPlan& Cublas::lt_plan(const BlasProduct& p) {
  const std::array alignments{alignment(p.type, p.a, p.stride_a), alignment(p.type, p.b, p.stride_b),
                              alignment(p.c_type, p.c, p.stride_c)};
  const std::array<int32_t, 19> key{p.m,           p.n,           p.k,       p.batch,       p.trans_a,
                                    p.lda,         p.stride_a,    p.trans_b, p.ldb,         p.stride_b,
                                    p.ldc,         p.stride_c,    p.choice,  p.allows_tf32, alignments[0],
                                    alignments[1], alignments[2], p.type,    p.c_type};
  if (const auto known = lt_plans_.find(key); known != lt_plans_.end()) return known->second;

  const Blas& lt = blas();
  LtPlan plan{make_owned(lt.cublasLtMatmulDescCreate, lt.cublasLtMatmulDescDestroy, compute_type(p),
                         data_types[accumulator_for(p.type)]),
              layout(p.type, p.m, p.k, p.trans_a != 0, p.lda, p.batch, p.stride_a),
              layout(p.type, p.k, p.n, p.trans_b != 0, p.ldb, p.batch, p.stride_b),
              layout(p.c_type, p.m, p.n, false, p.ldc, p.batch, p.stride_c)};
  set(lt.cublasLtMatmulDescSetAttribute, plan.operation, descriptor_trans_a, p.trans_a);
  set(lt.cublasLtMatmulDescSetAttribute, plan.operation, descriptor_trans_b, p.trans_b);

  const Owned preference = make_owned(lt.cublasLtMatmulPreferenceCreate, lt.cublasLtMatmulPreferenceDestroy);
  set(lt.cublasLtMatmulPreferenceSetAttribute, preference, preference_workspace,
      uint64_t{blas_workspace_bytes});
  set(lt.cublasLtMatmulPreferenceSetAttribute, preference, preference_reductions,
      int32_t{p.c_type == accumulator_for(p.type) ? any_reduction : reduction_in_compute_type});
  for (int matrix = 0; matrix < 4; ++matrix) {
    set(lt.cublasLtMatmulPreferenceSetAttribute, preference, preference_alignment_a + matrix,
        alignments[std::min(matrix, 2)]);
  }
  std::array<Heuristic, blas_choices> ranking{};
  int count = 0;
  // A cuBLAS handle is a cuBLASLt handle too.
  const bool is_ranked =
      accepts(lt.cublasLtMatmulAlgoGetHeuristic, handle_.get(), plan.operation.get(), plan.a.get(),
              plan.b.get(), plan.c.get(), plan.c.get(), preference.get(), blas_choices, ranking.data(), &count);
  for (int place = 0; is_ranked && place < std::min(p.choice, count); ++place) {
    if (ranking[place].state == 0) plan.heuristic = ranking[place];
  }
  return lt_plans_.emplace(key, std::move(plan)).first->second;
}

void Cublas::multiply(const BlasProduct& product, void* workspace, Handle stream) {
  const BlasProduct p = by_columns(product);
  const TypedScalar alpha(accumulator_for(p.type), p.alpha);
  const TypedScalar beta(accumulator_for(p.type), p.beta);
  if (const LtPlan* plan = p.choice == 0 ? nullptr : &lt_plan(p);
      plan != nullptr && plan->heuristic &&
      accepts(blas().cublasLtMatmul, handle_.get(), plan->operation.get(), alpha.address(), p.a, plan->a.get(),
              p.b, plan->b.get(), beta.address(), p.c, plan->c.get(), p.c, plan->c.get(),
              &plan->heuristic->algorithm, workspace, blas_workspace_bytes, stream))
    return;
  configure(stream, p.type, p.allows_tf32 != 0);
  blas().cublasGemmStridedBatchedEx(handle_.get(), p.trans_a, p.trans_b, p.m, p.n, p.k, alpha.address(), p.a,
                                    data_types[p.type], p.lda, p.stride_a, p.b, data_types[p.type], p.ldb,
                                    p.stride_b, beta.address(), p.c, data_types[p.c_type], p.ldc, p.stride_c,
                                    p.batch, compute_type(p), default_algorithm);
}

void Cublas::multiply_each(const BlasProduct& product, Handle stream) {
  const BlasProduct p = by_columns(product);
  configure(stream, p.type);
  TYPED(gemmBatched, p.type)(handle_.get(), p.trans_a, p.trans_b, p.m, p.n, p.k,
                             TypedScalar(p.type, p.alpha).address(), p.a, p.lda, p.b, p.ldb,
                             TypedScalar(p.type, p.beta).address(), p.c, p.ldc, p.batch);
}

// cuBLAS's manual means its batched solve for small matrices.
void Cublas::solve(const BlasSolve& solve, Handle stream) {
  const auto [a_list, x_list, a, x, n, batch, uplo, diag, lda, stride_a, type] = solve;
  const TypedScalar one(type, 1);
  configure(stream, type);
  if (a == nullptr || (batch > 1 && n < 512)) {
    TYPED(trsmBatched, type)(handle_.get(), side_right, uplo, 0, diag, n, n, one.address(), a_list, lda, x_list,
                             n, batch);
    return;
  }
  for (int64_t item = 0; item < batch; ++item) {
    TYPED(trsm_v2, type)(handle_.get(), side_right, uplo, 0, diag, n, n, one.address(),
                         static_cast<const std::byte*>(a) + item * stride_a * bytes_of(type), lda,
                         static_cast<std::byte*>(x) + item * n * n * bytes_of(type), n);
  }
}

void Cublas::scale(ElementType type, void* matrix, int rows, int columns, int pitch,
                   std::complex<double> factor, Handle stream) {
  configure(stream, type);
  TYPED(geam, type)(handle_.get(), 0, 0, columns, rows, TypedScalar(type, factor).address(), matrix, pitch,
                    TypedScalar(type, 0).address(), matrix, pitch, matrix, pitch);
}

}  // namespace tilesmith::cuda
