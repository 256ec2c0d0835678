#pragma once

#include <complex>
#include <map>
#include <optional>

#include "runtime/cuda/resources.h"
#include "runtime/problem/key.h"

namespace tilesmith::cuda {

// Row-major C = alpha op(A) op(B) + beta C, for `batch` triples. Generated code fills this in, member by
// member.
struct BlasProduct {
  const void* a;
  const void* b;
  void* c;
  int32_t m, n, k, batch;
  int32_t trans_a, lda, stride_a;
  int32_t trans_b, ldb, stride_b;
  int32_t ldc, stride_c;
  std::complex<double> alpha, beta;
  ElementType type, c_type;
  int32_t choice;  // 0 for cuBLAS's own; from 1, that place in cuBLASLt's ranking of its algorithms.
  int32_t allows_tf32;
};

// Column-major X = X / A, for `batch` triangular As and as many dense Xs. Generated code fills this in too.
struct BlasSolve {
  const void* a_list;  // Arrays of the matrices' addresses.
  const void* x_list;
  const void* a;  // If not null, the As lie `stride_a` apart from here.
  void* x;
  int32_t n, batch, uplo, diag, lda, stride_a;
  ElementType type;
};

inline constexpr int blas_choices = 8;
inline constexpr int64_t blas_workspace_bytes = 32 << 20;  // What a `choice` other than 0 needs.

// A cuBLAS handle in the current context.
class Cublas {
 public:
  Cublas();

  void multiply(const BlasProduct& product, void* workspace, Handle stream);
  // Here a, b and c are arrays of the matrices' addresses.
  void multiply_each(const BlasProduct& product, Handle stream);
  void solve(const BlasSolve& solve, Handle stream);
  // Multiplies a row-major matrix by `factor`. Zero clears it without reading it.
  void scale(ElementType type, void* matrix, int rows, int columns, int pitch, std::complex<double> factor,
             Handle stream);

 private:
  struct LtPlan {
    Owned operation, a, b, c;
    std::optional<Heuristic> heuristic;
  };

  [[nodiscard]] int compute_type(const BlasProduct& product) const;
  [[nodiscard]] bool is_pedantic_for(ElementType type) const;
  void configure(Handle stream, ElementType type, bool allows_tf32 = false);
  const LtPlan& lt_plan(const BlasProduct& product);

  Owned handle_;
  bool is_pedantic_;
  Handle stream_ = nullptr;
  int math_mode_ = default_math;
  std::map<std::array<int32_t, 19>, LtPlan> lt_plans_;  // Only tuned kernels add to them.
};

}  // namespace tilesmith::cuda
