// cuBLAS and cuBLASLt. Matrices are column-major.
#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "runtime/problem/element.h"
#include "tests/cuda/double.h"
#include "tuner/verify/half.h"

namespace tilesmith::cuda {
namespace {

using namespace doubles;

constexpr int not_initialized = 1;
constexpr int invalid_value = blas_invalid_value;
constexpr int execution_failed = 13;
constexpr int lt_algorithms = 4;
constexpr int64_t longest_lt_batch = 65535;  // A grid's third dimension.
constexpr size_t lt_workspace = 1 << 20;

bool is_tf32_the_default() {
  const char* value = std::getenv("NVIDIA_TF32_OVERRIDE");
  return value != nullptr && value == std::string("1");
}

struct BlasHandle : Object {
  Handle stream = nullptr;
  bool allows_tf32 = is_tf32_the_default();
  bool rounds_parts = true;  // Of a split sum, to the output's type.
};

// How a product is computed.
struct Arithmetic {
  bool allows_tf32, rounds_parts;
};

struct Descriptor : Object {
  std::map<int, std::pair<size_t, int64_t>> attributes;  // Each one's size and value.
  [[nodiscard]] int64_t operator[](int attribute) const { return attributes.at(attribute).second; }
};
struct Operation : Descriptor {
  int data_type = 0;
  bool allows_tf32 = false;
};
struct Layout : Descriptor {
  int data_type = 0;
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
template <typename Element>
struct Matrices {
  const void* data;
  int64_t operation, rows, columns, pitch, stride;
  bool is_listed = false;  // `data` is an array of their addresses.

  [[nodiscard]] bool is_valid() const {
    return operation >= 0 && operation <= 2 && rows >= 0 && columns >= 0 &&
           pitch >= std::max<int64_t>(1, operation == 0 ? rows : columns);
  }
  [[nodiscard]] Element& at(int64_t item, int64_t row, int64_t column) const {
    const Element* first = is_listed ? static_cast<const Element* const*>(data)[item]
                                     : static_cast<const Element*>(data) + item * stride;
    return const_cast<Element*>(first)[operation == 0 ? column * pitch + row : row * pitch + column];
  }
  [[nodiscard]] Element input(int64_t item, int64_t row, int64_t column, bool allows_tf32) const {
    const Element value = at(item, row, column);
    if constexpr (std::is_same_v<Element, float>) {
      return allows_tf32 ? std::bit_cast<float>((std::bit_cast<uint32_t>(value) + 0x1000) & ~0x1FFFU) : value;
    } else if constexpr (sizeof(Element) == 2) {
      return value;
    } else {
      return operation == 2 ? narrowed<Element>(std::conj(std::complex<double>(value))) : value;
    }
  }
  [[nodiscard]] bool is_on_device(int64_t batch) const {
    if (rows * columns * batch == 0) return true;
    if (is_listed) return is_device_memory(data, batch * sizeof(void*));
    return is_device_memory(data, (&at(batch - 1, rows - 1, columns - 1) + 1 - &at(0, 0, 0)) * sizeof(Element));
  }
};

// Not std::complex's own, which mends a NaN where a factor is infinite.
template <typename Element>
Element times(Element left, Element right) {
  if constexpr (std::is_floating_point_v<Element>) {
    return left * right;
  } else {
    return {left.real() * right.real() - left.imag() * right.imag(),
            left.real() * right.imag() + left.imag() * right.real()};
  }
}

// Zero does not read `value`.
template <typename Element>
Element scaled(Element scalar, const Element& value) {
  return scalar == Element{0}     ? scalar
         : std::imag(scalar) == 0 ? std::real(scalar) * value
                                  : times(scalar, value);
}

template <typename Input, typename Output>
int submit(const Matrices<Input>& a, const Matrices<Input>& b, const Matrices<Output>& c, int64_t batch,
           const void* alpha_address, const void* beta_address, Arithmetic arithmetic, Handle stream,
           const std::string& name) {
  using Sum = std::conditional_t<sizeof(Input) == 2, float, Input>;
  if (alpha_address == nullptr || beta_address == nullptr) return invalid_value;
  if (!a.is_valid() || !b.is_valid() || !c.is_valid() || batch < 0) return invalid_value;
  if (a.rows != c.rows || a.columns != b.rows || b.columns != c.columns) return invalid_value;
  if (!a.is_on_device(batch) || !b.is_on_device(batch) || !c.is_on_device(batch)) return execution_failed;
  // It reads A and B even where alpha is zero, since the documentation does not promise otherwise.
  const auto work = [=, alpha = *static_cast<const Sum*>(alpha_address),
                     beta = *static_cast<const Sum*>(beta_address)] {
    for (int64_t i = 0; i < batch * c.rows * c.columns; ++i) {
      const int64_t item = i / (c.rows * c.columns);
      const int64_t row = i % c.rows;
      const int64_t column = i / c.rows % c.columns;
      Sum sum = 0;
      for (int64_t k = 0; k < a.columns; ++k) {
        if (arithmetic.rounds_parts && k == a.columns / 2) sum = Output(sum);
        sum += times<Sum>(a.input(item, row, k, arithmetic.allows_tf32),
                          b.input(item, k, column, arithmetic.allows_tf32));
      }
      Output& result = c.at(item, row, column);
      result = Output(times(alpha, sum) + scaled<Sum>(beta, result));
    }
  };
  return enqueue(stream, name, work) ? 0 : execution_failed;
}

int element_type(int data_type) {
  return static_cast<int>(std::ranges::find(data_types, data_type) - data_types.begin());
}

bool is_compute_type_of(int type, int compute) {
  if (has_doubles(type)) return compute == compute_f64 || compute == pedantic_f64;
  return compute == compute_f32 || compute == pedantic_f32 || compute == compute_tf32;
}

bool allows_tf32(int compute) {
  return compute == compute_tf32 || (compute == compute_f32 && is_tf32_the_default());
}

// Calls `visit` with a zero of the inputs' type and one of the output's, if cuBLAS takes that pair.
int with_types(int of_a, int of_b, int of_c, const auto& visit) {
  const int input = element_type(of_a);
  const auto from = [&](auto half) {
    return of_c == of_a                ? visit(half, half)
           : element_type(of_c) == f32 ? visit(half, 0.0F)
                                       : blas_not_supported;
  };
  if (of_a != of_b || input > f16) return blas_not_supported;
  if (input == bf16) return from(BFloat16(0));
  if (input == f16) return from(Float16(0));
  return of_c == of_a ? with_element_type(input, [&](auto zero) { return visit(zero, zero); })
                      : blas_not_supported;
}

template <typename Element>
int add(Handle handle, const std::array<Matrices<Element>, 3>& matrices, const void* alpha, const void* beta) {
  const BlasHandle* blas = find<BlasHandle>(handle);
  if (blas == nullptr) return not_initialized;
  for (const Matrices<Element>& one : matrices) {
    if (!one.is_valid() ||
        (one.data == matrices[2].data && (one.operation != 0 || one.pitch != matrices[2].pitch)))
      return invalid_value;
  }
  if (!matrices[2].is_on_device(1)) return execution_failed;
  const auto work = [=, x = *static_cast<const Element*>(alpha), y = *static_cast<const Element*>(beta)] {
    const auto& [left, right, out] = matrices;
    for (int64_t column = 0; column < out.columns; ++column) {
      for (int64_t row = 0; row < out.rows; ++row)
        out.at(0, row, column) = scaled(x, left.at(0, row, column)) + scaled(y, right.at(0, row, column));
    }
  };
  return enqueue(blas->stream, "cublas", work) ? 0 : execution_failed;
}

// B = alpha B / A. It multiplies by B's zeros, but reads only A's triangle.
template <typename Element>
int solve(Handle handle, std::array<int, 4> modes, const void* alpha,
          const std::array<Matrices<Element>, 2>& matrices, int batch) {
  const BlasHandle* blas = find<BlasHandle>(handle);
  if (blas == nullptr) return not_initialized;
  const auto [side, is_upper, operation, is_unit] = modes;
  if (side != side_right || operation != 0) return blas_not_supported;  // Tilesmith asks for no other.
  if ((is_upper | is_unit) >> 1 != 0 || alpha == nullptr || batch < 0 || !matrices[0].is_valid() ||
      !matrices[1].is_valid())
    return invalid_value;
  if (!matrices[0].is_on_device(batch) || !matrices[1].is_on_device(batch)) return execution_failed;
  const auto work = [=, factor = *static_cast<const Element*>(alpha)] {
    const auto& [a, b] = matrices;
    const auto from_tip = [&](int64_t index) { return modes[1] != 0 ? index : a.rows - 1 - index; };
    for (int64_t i = 0; i < batch * b.rows * b.columns; ++i) {
      const int64_t item = i / (b.rows * b.columns);
      const int64_t row = i % b.rows;
      const int64_t step = i / b.rows % b.columns;
      Element& value = b.at(item, row, from_tip(step));
      value = scaled(factor, value);
      for (int64_t k = 0; k < step; ++k)
        value -= times(b.at(item, row, from_tip(k)), a.at(item, from_tip(k), from_tip(step)));
      if (modes[3] == 0) value /= a.at(item, from_tip(step), from_tip(step));
    }
  };
  return enqueue(blas->stream, "cublas", work) ? 0 : execution_failed;
}

template <typename Element>
Matrices<Element> matrices_of(const void* data, const Layout& layout, int64_t operation) {
  return {data,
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
  find<BlasHandle>(handle)->rounds_parts = (mode & whole_precision_reductions) == 0;
  mode &= ~whole_precision_reductions;
  if (mode != default_math && mode != pedantic_math && mode != tf32_math) return invalid_value;
  find<BlasHandle>(handle)->allows_tf32 = mode == tf32_math || (mode == default_math && is_tf32_the_default());
  return 0;
}

int cublasGemmStridedBatchedEx(Handle handle, int trans_a, int trans_b, int m, int n, int k, const void* alpha,
                               const void* a, int a_type, int lda, long long stride_a, const void* b,
                               int b_type, int ldb, long long stride_b, const void* beta, void* c, int c_type,
                               int ldc, long long stride_c, int batch, int compute, int algorithm) {
  DOUBLE_ENTER();
  const BlasHandle* blas = find<BlasHandle>(handle);
  if (blas == nullptr) return not_initialized;
  if (!is_compute_type_of(element_type(a_type), compute) || algorithm != default_algorithm)
    return blas_not_supported;
  return with_types(a_type, b_type, c_type, [&]<typename Input, typename Output>(Input, Output) {
    return submit<Input, Output>({a, trans_a, m, k, lda, stride_a}, {b, trans_b, k, n, ldb, stride_b},
                                 {c, 0, m, n, ldc, stride_c}, batch, alpha, beta,
                                 {blas->allows_tf32 || allows_tf32(compute), blas->rounds_parts}, blas->stream,
                                 "cublas");
  });
}

#define DEFINE_TYPED(T, Element)                                                                               \
  int cublas##T##gemmBatched(Handle handle, int trans_a, int trans_b, int m, int n, int k, const void* alpha,  \
                             const void* a, int lda, const void* b, int ldb, const void* beta, void* c,        \
                             int ldc, int batch) {                                                             \
    DOUBLE_ENTER();                                                                                            \
    const BlasHandle* blas = find<BlasHandle>(handle);                                                         \
    if (blas == nullptr) return not_initialized;                                                               \
    return submit<Element, Element>({a, trans_a, m, k, lda, 0, true}, {b, trans_b, k, n, ldb, 0, true},        \
                                    {c, 0, m, n, ldc, 0, true}, batch, alpha, beta,                            \
                                    {blas->allows_tf32, false}, blas->stream, "cublas");                       \
  }                                                                                                            \
  int cublas##T##trsm_v2(Handle handle, int side, int uplo, int trans, int diag, int m, int n,                 \
                         const void* alpha, const void* a, int lda, void* b, int ldb) {                        \
    DOUBLE_ENTER();                                                                                            \
    return solve<Element>(handle, {side, uplo, trans, diag}, alpha, {{{a, 0, n, n, lda}, {b, 0, m, n, ldb}}},  \
                          1);                                                                                  \
  }                                                                                                            \
  int cublas##T##trsmBatched(Handle handle, int side, int uplo, int trans, int diag, int m, int n,             \
                             const void* alpha, const void* a, int lda, const void* b, int ldb, int batch) {   \
    DOUBLE_ENTER();                                                                                            \
    return solve<Element>(handle, {side, uplo, trans, diag}, alpha,                                            \
                          {{{a, 0, n, n, lda, 0, true}, {b, 0, m, n, ldb, 0, true}}}, batch);                  \
  }                                                                                                            \
  int cublas##T##geam(Handle handle, int trans_a, int trans_b, int m, int n, const void* alpha, const void* a, \
                      int lda, const void* beta, const void* b, int ldb, void* c, int ldc) {                   \
    DOUBLE_ENTER();                                                                                            \
    return add<Element>(handle, {{{a, trans_a, m, n, lda}, {b, trans_b, m, n, ldb}, {c, 0, m, n, ldc}}},       \
                        alpha, beta);                                                                          \
  }

DEFINE_TYPED(S, float)
DEFINE_TYPED(D, double)
DEFINE_TYPED(C, std::complex<float>)
DEFINE_TYPED(Z, std::complex<double>)

int cublasLtMatmulDescCreate(Handle* handle, int compute, int scale) {
  DOUBLE_ENTER();
  if (element_type(scale) > c64 || !is_compute_type_of(element_type(scale), compute)) return invalid_value;
  auto* operation = new Operation;
  operation->data_type = scale;
  operation->allows_tf32 = allows_tf32(compute);
  operation->attributes = {{descriptor_trans_a, {4, 0}}, {descriptor_trans_b, {4, 0}}};
  *handle = operation;
  return 0;
}

int cublasLtMatrixLayoutCreate(Handle* handle, int type, uint64_t rows, uint64_t columns, int64_t pitch) {
  DOUBLE_ENTER();
  if (element_type(type) > f16) return invalid_value;
  auto* layout = new Layout;
  layout->data_type = type;
  std::tie(layout->rows, layout->columns, layout->pitch) = std::tuple(rows, columns, pitch);
  layout->attributes = {{layout_batch, {4, 1}}, {layout_stride, {8, 0}}};
  *handle = layout;
  return 0;
}

int cublasLtMatmulPreferenceCreate(Handle* handle) {
  DOUBLE_ENTER();
  auto* preference = new Preference;
  preference->attributes[preference_workspace] = {8, 0};
  preference->attributes[preference_reductions] = {4, any_reduction};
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

// An algorithm is its number, the alignments that it was promised and relies on, and the reductions that it may
// use.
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
    ranking[place].algorithm[5] = (*wanted)[preference_reductions];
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
  if (batch > longest_lt_batch) return blas_not_supported;
  const auto* chosen = static_cast<const uint64_t*>(algorithm);
  if (data_types[accumulator_for(static_cast<ElementType>(element_type(layouts[0]->data_type)))] !=
      how->data_type)
    return blas_not_supported;
  for (size_t i = 0; i < 4; ++i) {
    const Layout& layout = *layouts[std::min<size_t>(i, 2)];
    const int64_t step =
        batch > 1 ? layout[layout_stride] * bytes_of(static_cast<ElementType>(element_type(layout.data_type)))
                  : 0;
    if (layout[layout_batch] != batch) return invalid_value;
    if ((reinterpret_cast<uintptr_t>(std::array{a, b, c, c}[i]) | step) % chosen[1 + i] != 0)
      return blas_not_supported;
  }
  return with_types(layouts[0]->data_type, layouts[1]->data_type, layouts[2]->data_type,
                    [&]<typename Input, typename Output>(Input, Output) {
                      enqueue(stream, "lt" + std::to_string(chosen[0]),
                              [=] { std::memset(workspace, 0xFF, lt_workspace); });
                      return submit(matrices_of<Input>(a, *layouts[0], (*how)[descriptor_trans_a]),
                                    matrices_of<Input>(b, *layouts[1], (*how)[descriptor_trans_b]),
                                    matrices_of<Output>(c, *layouts[2], 0), batch, alpha, beta,
                                    {how->allows_tf32, chosen[5] != reduction_in_compute_type}, stream, "");
                    });
}

}  // namespace tilesmith::cuda
