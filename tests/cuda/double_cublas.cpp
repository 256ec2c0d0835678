// cuBLAS and cuBLASLt. Matrices are column-major.
#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "tests/cuda/double.h"

namespace tilesmith::cuda {
namespace {

using namespace doubles;

constexpr int not_initialized = 1;
constexpr int invalid_value = 7;
constexpr int execution_failed = 13;
constexpr int lt_algorithms = 4;
constexpr size_t lt_workspace = 1 << 20;

struct BlasHandle : Object {
  Handle stream = nullptr;
  bool allows_tf32 = false;
};

struct Descriptor : Object {
  std::map<int, std::pair<size_t, int64_t>> attributes;  // Each one's size and value.
  [[nodiscard]] int64_t operator[](int attribute) const { return attributes.at(attribute).second; }
};
struct Operation : Descriptor {
  bool allows_tf32 = false;
};
struct Layout : Descriptor {
  int64_t rows = 0, columns = 0, pitch = 0;
};
struct Preference : Descriptor {};

template <typename Kind>
int set_attribute(Handle handle, int attribute, const void* value, size_t bytes) {
  Kind* descriptor = find<Kind>(handle);
  if (descriptor == nullptr || !descriptor->attributes.contains(attribute) ||
      descriptor->attributes[attribute].first != bytes)
    return invalid_value;
  std::memcpy(&(descriptor->attributes[attribute].second = 0), value, bytes);
  return 0;
}

// A batch of matrices as they enter a product, after their `operation`.
struct Matrices {
  const float* data;
  int64_t operation, rows, columns, pitch, stride;

  [[nodiscard]] bool is_valid() const {
    return operation >= 0 && operation <= 2 && rows >= 0 && columns >= 0 &&
           pitch >= std::max<int64_t>(1, operation == 0 ? rows : columns);
  }
  [[nodiscard]] float& at(int64_t item, int64_t row, int64_t column) const {
    return const_cast<float*>(
        data)[item * stride + (operation == 0 ? column * pitch + row : row * pitch + column)];
  }
  [[nodiscard]] bool is_on_device(int64_t batch) const {
    return rows * columns * batch == 0 ||
           is_device_memory(data, (&at(batch - 1, rows - 1, columns - 1) + 1 - data) * sizeof(float));
  }
};

struct Gemm {
  Matrices a, b, c;
  int64_t batch;
  float alpha, beta;
  bool allows_tf32;

  [[nodiscard]] float input(float value) const {
    return allows_tf32 ? std::bit_cast<float>((std::bit_cast<uint32_t>(value) + 0x1000) & ~0x1FFFU) : value;
  }

  // It reads A and B even where alpha is zero, since the documentation does not promise otherwise.
  void operator()() const {
    for (int64_t i = 0; i < batch * c.rows * c.columns; ++i) {
      const int64_t item = i / (c.rows * c.columns);
      const int64_t row = i % c.rows;
      const int64_t column = i / c.rows % c.columns;
      float sum = 0;
      for (int64_t k = 0; k < a.columns; ++k) sum += input(a.at(item, row, k)) * input(b.at(item, k, column));
      c.at(item, row, column) = alpha * sum + (beta == 0 ? 0 : beta * c.at(item, row, column));
    }
  }
};

int submit(const Gemm& gemm, Handle stream, const std::string& name) {
  const auto& [a, b, c, batch, alpha, beta, allows_tf32] = gemm;
  if (!a.is_valid() || !b.is_valid() || !c.is_valid() || batch < 0) return invalid_value;
  if (a.rows != c.rows || a.columns != b.rows || b.columns != c.columns) return invalid_value;
  if (!a.is_on_device(batch) || !b.is_on_device(batch) || !c.is_on_device(batch)) return execution_failed;
  return enqueue(stream, name, gemm) ? 0 : execution_failed;
}

int multiply(Handle handle, const Matrices& a, const Matrices& b, const Matrices& c, int batch,
             const float* alpha, const float* beta) {
  const BlasHandle* blas = find<BlasHandle>(handle);
  if (blas == nullptr) return not_initialized;
  if (alpha == nullptr || beta == nullptr) return invalid_value;
  return submit({a, b, c, batch, *alpha, *beta, blas->allows_tf32}, blas->stream, "cublas");
}

Matrices matrices_of(const void* data, const Layout& layout, int64_t operation) {
  return {static_cast<const float*>(data),
          operation,
          operation == 0 ? layout.rows : layout.columns,
          operation == 0 ? layout.columns : layout.rows,
          layout.pitch,
          layout[layout_stride]};
}

}  // namespace

int cublasCreate_v2(Handle* handle) {
  DOUBLE_ENTER();
  *handle = new BlasHandle;
  return 0;
}

int cublasDestroy_v2(Handle handle) { return destroy<BlasHandle>(handle, not_initialized); }

int cublasSetStream_v2(Handle handle, Handle stream) {
  DOUBLE_ENTER();
  if (find<BlasHandle>(handle) == nullptr) return not_initialized;
  find<BlasHandle>(handle)->stream = stream;
  return 0;
}

int cublasSetMathMode(Handle handle, int mode) {
  DOUBLE_ENTER();
  if (find<BlasHandle>(handle) == nullptr) return not_initialized;
  if (mode != default_math && mode != tf32_math) return invalid_value;
  find<BlasHandle>(handle)->allows_tf32 = mode == tf32_math;
  return 0;
}

// NOLINTBEGIN(readability-non-const-parameter): Matrices serves outputs too.
int cublasSgemm_v2(Handle handle, int trans_a, int trans_b, int m, int n, int k, const float* alpha,
                   const float* a, int lda, const float* b, int ldb, const float* beta, float* c, int ldc) {
  DOUBLE_ENTER();
  return multiply(handle, {a, trans_a, m, k, lda}, {b, trans_b, k, n, ldb}, {c, 0, m, n, ldc}, 1, alpha, beta);
}

int cublasSgemmStridedBatched(Handle handle, int trans_a, int trans_b, int m, int n, int k, const float* alpha,
                              const float* a, int lda, long long stride_a, const float* b, int ldb,
                              long long stride_b, const float* beta, float* c, int ldc, long long stride_c,
                              int batch) {
  DOUBLE_ENTER();
  return multiply(handle, {a, trans_a, m, k, lda, stride_a}, {b, trans_b, k, n, ldb, stride_b},
                  {c, 0, m, n, ldc, stride_c}, batch, alpha, beta);
}

int cublasSgeam(Handle handle, int trans_a, int trans_b, int m, int n, const float* alpha, const float* a,
                int lda, const float* beta, const float* b, int ldb, float* c, int ldc) {
  DOUBLE_ENTER();
  const BlasHandle* blas = find<BlasHandle>(handle);
  if (blas == nullptr) return not_initialized;
  const Matrices left{a, trans_a, m, n, lda};
  const Matrices right{b, trans_b, m, n, ldb};
  const Matrices out{c, 0, m, n, ldc};
  if (!left.is_valid() || !right.is_valid() || !out.is_valid()) return invalid_value;
  if ((a == c && (trans_a != 0 || lda != ldc)) || (b == c && (trans_b != 0 || ldb != ldc)))
    return invalid_value;
  if (!out.is_on_device(1)) return execution_failed;
  const auto add = [=, x = *alpha, y = *beta] {
    for (int64_t i = 0; i < int64_t{m} * n; ++i) {
      out.at(0, i % m, i / m) =
          (x == 0 ? 0 : x * left.at(0, i % m, i / m)) + (y == 0 ? 0 : y * right.at(0, i % m, i / m));
    }
  };
  return enqueue(blas->stream, "cublas", add) ? 0 : execution_failed;
}

// NOLINTEND(readability-non-const-parameter)

int cublasLtMatmulDescCreate(Handle* handle, int compute, int scale) {
  DOUBLE_ENTER();
  if ((compute != compute_f32 && compute != compute_tf32) || scale != real_f32) return invalid_value;
  auto* operation = new Operation;
  operation->allows_tf32 = compute == compute_tf32;
  operation->attributes = {{descriptor_trans_a, {4, 0}}, {descriptor_trans_b, {4, 0}}};
  *handle = operation;
  return 0;
}

int cublasLtMatrixLayoutCreate(Handle* handle, int type, uint64_t rows, uint64_t columns, int64_t pitch) {
  DOUBLE_ENTER();
  if (type != real_f32) return invalid_value;
  auto* layout = new Layout;
  std::tie(layout->rows, layout->columns, layout->pitch) = std::tuple(rows, columns, pitch);
  layout->attributes = {{layout_batch, {4, 1}}, {layout_stride, {8, 0}}};
  *handle = layout;
  return 0;
}

int cublasLtMatmulPreferenceCreate(Handle* handle) {
  DOUBLE_ENTER();
  auto* preference = new Preference;
  preference->attributes[preference_workspace] = {8, 0};
  for (int matrix = 0; matrix < 4; ++matrix) preference->attributes[preference_alignment_a + matrix] = {4, 256};
  *handle = preference;
  return 0;
}

int cublasLtMatmulDescSetAttribute(Handle handle, int attribute, const void* value, size_t bytes) {
  return set_attribute<Operation>(handle, attribute, value, bytes);
}
int cublasLtMatrixLayoutSetAttribute(Handle handle, int attribute, const void* value, size_t bytes) {
  return set_attribute<Layout>(handle, attribute, value, bytes);
}
int cublasLtMatmulPreferenceSetAttribute(Handle handle, int attribute, const void* value, size_t bytes) {
  return set_attribute<Preference>(handle, attribute, value, bytes);
}
int cublasLtMatmulDescDestroy(Handle handle) { return destroy<Operation>(handle, invalid_value); }
int cublasLtMatrixLayoutDestroy(Handle handle) { return destroy<Layout>(handle, invalid_value); }
int cublasLtMatmulPreferenceDestroy(Handle handle) { return destroy<Preference>(handle, invalid_value); }

// An algorithm is its number, and the alignments that it was promised and relies on.
int cublasLtMatmulAlgoGetHeuristic(Handle handle, Handle operation, Handle a, Handle b, Handle c, Handle d,
                                   Handle preference, int most, Heuristic* ranking, int* count) {
  DOUBLE_ENTER();
  if (find<BlasHandle>(handle) == nullptr) return not_initialized;
  const Preference* wanted = find<Preference>(preference);
  if (most < 1 || wanted == nullptr || find<Operation>(operation) == nullptr ||
      std::ranges::count(std::array{a, b, c, d}, nullptr, find<Layout>) != 0)
    return invalid_value;
  *count = (*wanted)[preference_workspace] < int64_t{lt_workspace} ? 0 : std::min(most, lt_algorithms);
  for (int place = 0; place < *count; ++place) {
    ranking[place] = {.workspace_bytes = lt_workspace};
    ranking[place].algorithm[0] = place;
    for (int matrix = 0; matrix < 4; ++matrix)
      ranking[place].algorithm[1 + matrix] = (*wanted)[preference_alignment_a + matrix];
  }
  return 0;
}

int cublasLtMatmul(Handle handle, Handle operation, const void* alpha, const void* a, Handle a_layout,
                   const void* b, Handle b_layout, const void* beta, const void* c, Handle c_layout, void* d,
                   Handle d_layout, const void* algorithm, void* workspace, size_t workspace_bytes,
                   Handle stream) {
  DOUBLE_ENTER();
  if (find<BlasHandle>(handle) == nullptr) return not_initialized;
  const Operation* how = find<Operation>(operation);
  const std::array layouts{find<Layout>(a_layout), find<Layout>(b_layout), find<Layout>(c_layout)};
  if (how == nullptr || std::ranges::count(layouts, nullptr) != 0 || alpha == nullptr || beta == nullptr)
    return invalid_value;
  if (c != d || c_layout != d_layout || algorithm == nullptr)
    return blas_not_supported;  // Tilesmith's calls are in place.
  if (workspace_bytes < lt_workspace || reinterpret_cast<uintptr_t>(workspace) % 256 != 0 ||
      !is_device_memory(workspace, workspace_bytes))
    return invalid_value;

  const int64_t batch = (*layouts[0])[layout_batch];
  const std::array matrices{matrices_of(a, *layouts[0], (*how)[descriptor_trans_a]),
                            matrices_of(b, *layouts[1], (*how)[descriptor_trans_b]),
                            matrices_of(c, *layouts[2], 0)};
  const auto* chosen = static_cast<const uint64_t*>(algorithm);
  for (size_t i = 0; i < 4; ++i) {
    const size_t matrix = std::min<size_t>(i, 2);
    if ((*layouts[matrix])[layout_batch] != batch) return invalid_value;
    if (reinterpret_cast<uintptr_t>(&matrices[matrix].at(batch > 1 ? 1 : 0, 0, 0)) % chosen[1 + i] != 0 ||
        reinterpret_cast<uintptr_t>(matrices[matrix].data) % chosen[1 + i] != 0)
      return blas_not_supported;
  }
  enqueue(stream, "lt" + std::to_string(chosen[0]), [=] { std::memset(workspace, 0xFF, lt_workspace); });
  return submit({matrices[0], matrices[1], matrices[2], batch, *static_cast<const float*>(alpha),
                 *static_cast<const float*>(beta), how->allows_tf32},
                stream, "");
}

}  // namespace tilesmith::cuda
