// The BLAS-shaped calls of matrix products.
#include <algorithm>

#include "runtime/api/context.h"
#include "runtime/problem/gemm.h"

using namespace tilesmith;

namespace {

using Scalar = std::complex<double>;

// A call's arguments, but for its matrices.
struct GemmForm {
  ElementType type;
  int layout, trans_a, trans_b;
  int64_t m, n, k;
  Scalar alpha;
  int64_t lda, ldb;
  Scalar beta;
  int64_t ldc;
  int64_t batch = 1, stride_a = 0, stride_b = 0, stride_c = 0;
  int32_t operation = gemm::id;
  const char* null_scalar = nullptr;  // Its name. A complex one comes by address.

  [[nodiscard]] bool is_empty() const { return m == 0 || n == 0 || batch == 0; }
  [[nodiscard]] bool only_scales() const { return alpha == 0.0 || k == 0; }
  [[nodiscard]] bool multiplies() const { return !is_empty() && !only_scales() && null_scalar == nullptr; }
};

int letter_of(std::string_view name, int trans) {
  return checked_choice(name, trans, "ts_transpose", TS_NO_TRANS, TS_CONJ_TRANS);
}

// The row-major problem. It is finished unless the call is empty.
Problem checked_problem(const ts_context& context, const GemmForm& form) {
  const bool row_major = checked_choice("layout", form.layout, "ts_layout", TS_ROW_MAJOR, TS_COL_MAJOR) == 0;
  const int letter_a = letter_of("trans_a", form.trans_a);
  const int letter_b = letter_of("trans_b", form.trans_b);
  Problem problem{.key = {form.operation}, .alpha = form.alpha, .beta = form.beta};
  Key& key = problem.key;
  key[gemm::m] = checked_size("m", form.m, 0);
  key[gemm::n] = checked_size("n", form.n, 0);
  key[gemm::k] = checked_size("k", form.k, 0);
  const auto pitch = [&](std::string_view name, int64_t value, int letter, int64_t rows, int64_t columns) {
    return checked_size(name, value,
                        std::max<int64_t>(1, row_major == (letter == gemm::plain) ? columns : rows));
  };
  key[gemm::lda] = pitch("lda", form.lda, letter_a, form.m, form.k);
  key[gemm::ldb] = pitch("ldb", form.ldb, letter_b, form.k, form.n);
  key[gemm::ldc] = pitch("ldc", form.ldc, gemm::plain, form.m, form.n);
  key[gemm::batch] = checked_size("batch", form.batch, 0);
  if (form.batch > 1) {
    key[gemm::stride_a] = checked_size("stride_a", form.stride_a, 0);
    key[gemm::stride_b] = checked_size("stride_b", form.stride_b, 0);
    key[gemm::stride_c] = checked_size("stride_c", form.stride_c, 0);
  }
  key[type_field] = form.type;
  key[device_field] = context.device;
  key[gemm::trans] = gemm::trans_field(letter_a, letter_b);
  if (!row_major) {  // Read by rows, column-major C = A B is C' = B' A'.
    std::swap(key[gemm::m], key[gemm::n]);
    std::swap(key[gemm::lda], key[gemm::ldb]);
    std::swap(key[gemm::stride_a], key[gemm::stride_b]);
    key[gemm::trans] = gemm::trans_field(letter_b, letter_a);
  }
  if (!form.is_empty()) finish_sizes(problem);
  return problem;
}

// For a call that multiplies, on `threads` threads.
[[gnu::always_inline]] inline const Binding& binding_of(ts_context& context, const GemmForm& form,
                                                        int threads) {
  const int kind = form.operation << 24 | threads << 8 | context.device << 4 | form.type << 2 |
                   gemm::beta_kind_of(form.beta);
  const Signature signature{signature_pair(kind, form.layout),
                            signature_pair(form.trans_a, form.trans_b),
                            form.m,
                            form.n,
                            form.k,
                            form.lda,
                            form.ldb,
                            form.ldc,
                            form.batch,
                            form.stride_a,
                            form.stride_b,
                            form.stride_c};
  return context.recall(signature, [&]() __attribute__((always_inline)) {
    return new_binding(checked_problem(context, GemmForm(form)), context.isa, threads);
  });
}

[[gnu::always_inline]] inline KernelCall call_of(const GemmForm& form, const void* a, const void* b, void* c) {
  const bool row_major = form.layout == TS_ROW_MAJOR;
  return {.operands = {row_major ? a : b, row_major ? b : a, c}, .alpha = form.alpha, .beta = form.beta};
}

// Whether a call that has passed its checks of sizes has anything to do.
bool has_work(const ts_context& context, const GemmForm& form, int count) {
  if (form.is_empty() || count == 0) {
    context.admits_without_kernel("it is empty");
    return false;
  }
  if (form.null_scalar != nullptr) reject_null(form.null_scalar);
  return true;
}

void scale(ts_context& context, GemmForm form, void* c) {
  const Problem problem = checked_problem(context, form);
  if (!has_work(context, form, 1)) return;
  context.require_matrix(c, "c");
  if (context.admits_without_kernel("alpha or k is 0")) context.scale_output(problem, c);
}

[[gnu::always_inline]] inline ts_status multiply(ts_context* context, const char* function,
                                                 const GemmForm& form, const void* a, const void* b, void* c) {
  return guarded(context, function, [&]() __attribute__((always_inline)) {
    if (!form.multiplies()) [[unlikely]] {
      scale(*context, form, c);
      return;
    }
    const Binding& binding = binding_of(*context, form, context->threads);
    context->require_matrix(a, "a");
    context->require_matrix(b, "b");
    context->require_matrix(c, "c");
    KernelCall call = call_of(form, a, b, c);
    context->run(binding, call);
  });
}

void multiply_each_on_gpu(ts_context& context, const Problem& problem, const KernelCall& arrays, int count) {
  using namespace gemm;
  const Key& key = problem.key;
  const bool only_scales = problem.alpha == 0.0 || key[k] == 0;
  if (only_scales ? !context.admits_without_kernel("alpha or k is 0")
                  : !context.admits({problem, "generic cuda cublas", 1, count, false}, 0))
    return;
  context.gpu().cublas().multiply_each({.a = arrays.operands[Operand::x],
                                        .b = arrays.operands[Operand::y],
                                        .c = arrays.written(Operand::out),
                                        .m = key[m],
                                        .n = key[n],
                                        .k = only_scales ? 0 : key[k],
                                        .batch = count,
                                        .trans_a = key[trans_a],
                                        .lda = key[lda],
                                        .trans_b = key[trans_b],
                                        .ldb = key[ldb],
                                        .ldc = key[ldc],
                                        .alpha = only_scales ? 0 : problem.alpha,
                                        .beta = problem.beta,
                                        .type = input_type(key),
                                        .c_type = input_type(key)},
                                       context.stream);
}

// Threads take whole products if there are enough of them, and else share each in turn.
void multiply_each_on_cpu(ts_context& context, const GemmForm& form, double flops, int count,
                          const std::function<KernelCall(int)>& call_for) {
  const double useful = flops * count / 2 / multiply_adds_per_thread;
  const int threads = static_cast<int>(std::clamp<double>(useful, 1, std::min(context.threads, count)));
  const bool shares_each =
      count < 4 * context.threads && flops / 2 >= multiply_adds_per_thread * context.threads;
  const Binding& binding = binding_of(context, form, shares_each ? context.threads : 1);
  const int64_t bytes = (shares_each ? 1 : threads) * workspace_bytes(binding.sizes, binding.threads);
  if (context.is_watched &&
      !context.admits(logged_call(binding, call_of(form, nullptr, nullptr, nullptr), binding.threads, count),
                      bytes))
    return;
  std::byte* workspace = context.workspace.reserve(on_cpu, bytes);
  const auto bound = [&](int item) {
    KernelCall call = call_for(item);
    call.key = &binding.problem.key;
    call.threads = binding.threads;
    return call;
  };
  const Kernel& kernel = binding.entry->kernel;
  if (shares_each) {
    for (int item = 0; item < count; ++item)
      run_kernel(kernel, bound(item), binding.sizes, workspace, context.pool);
  } else {
    run_kernel_on_each(kernel, count, std::cref(bound), binding.sizes, threads, workspace, context.pool);
  }
}

template <typename Element>
ts_status multiply_each(ts_context* context, const char* function, const GemmForm& form,
                        const Element* const* typed_a, const Element* const* typed_b, Element* const* typed_c,
                        int64_t batch) {
  const auto* a = reinterpret_cast<const void* const*>(typed_a);
  const auto* b = reinterpret_cast<const void* const*>(typed_b);
  const auto* c = reinterpret_cast<void* const*>(typed_c);
  return guarded(context, function, [&] {
    const Problem problem = checked_problem(*context, form);
    const int count = checked_size("batch", batch, 0);
    if (!has_work(*context, form, count)) return;
    if (!form.only_scales()) {
      context->require_matrices(a, "a", count);
      context->require_matrices(b, "b", count);
    }
    context->require_matrices(c, "c", count);
    if (context->device == on_cuda) {
      // NOLINTNEXTLINE(bugprone-multi-level-implicit-pointer-conversion): they stand for the matrices.
      multiply_each_on_gpu(*context, problem, call_of(form, a, b, const_cast<void**>(c)), count);
    } else if (form.only_scales()) {
      if (!context->admits_without_kernel("alpha or k is 0")) return;
      for (int item = 0; item < count; ++item) context->scale_output(problem, c[item]);
    } else {
      const auto call_for = [&](int item) { return call_of(form, a[item], b[item], c[item]); };
      multiply_each_on_cpu(*context, form, flops_of(problem.key), count, std::cref(call_for));
    }
  });
}

// A real scalar comes by value, and a complex one by address.
template <ElementType type>
Scalar scalar_of(double value) {
  return value;
}
template <ElementType type>
Scalar scalar_of(const void* address) {
  using Real = std::conditional_t<type == c64, double, float>;
  if (address == nullptr) return 0;
  return {static_cast<const Real*>(address)[0], static_cast<const Real*>(address)[1]};
}

template <typename Passed>
const char* null_among(Passed alpha, Passed beta) {
  if constexpr (std::is_pointer_v<Passed>)
    return alpha == nullptr ? "alpha" : beta == nullptr ? "beta" : nullptr;
  return nullptr;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define GEMM_FORM(type, ...)                                                                               \
  GemmForm {                                                                                               \
    type, layout, trans_a, trans_b, m, n, k, scalar_of<type>(alpha), lda, ldb, scalar_of<type>(beta), ldc, \
        __VA_ARGS__, gemm::id, null_among(alpha, beta)                                                     \
  }

#define DEFINE_GEMM(name, type, Passed, Element)                                                               \
  ts_status name(ts_context* context, ts_layout layout, ts_transpose trans_a, ts_transpose trans_b, int64_t m, \
                 int64_t n, int64_t k, Passed alpha, const Element* a, int64_t lda, const Element* b,          \
                 int64_t ldb, Passed beta, Element* c, int64_t ldc) {                                          \
    return multiply(context, __func__, GEMM_FORM(type, 1, 0, 0, 0), a, b, c);                                  \
  }                                                                                                            \
  ts_status name##_strided_batched(                                                                            \
      ts_context* context, ts_layout layout, ts_transpose trans_a, ts_transpose trans_b, int64_t m, int64_t n, \
      int64_t k, Passed alpha, const Element* a, int64_t lda, int64_t stride_a, const Element* b, int64_t ldb, \
      int64_t stride_b, Passed beta, Element* c, int64_t ldc, int64_t stride_c, int64_t batch) {               \
    return multiply(context, __func__, GEMM_FORM(type, batch, stride_a, stride_b, stride_c), a, b, c);         \
  }                                                                                                            \
  ts_status name##_batched(ts_context* context, ts_layout layout, ts_transpose trans_a, ts_transpose trans_b,  \
                           int64_t m, int64_t n, int64_t k, Passed alpha, const Element* const* a,             \
                           int64_t lda, const Element* const* b, int64_t ldb, Passed beta, Element* const* c,  \
                           int64_t ldc, int64_t batch) {                                                       \
    return multiply_each(context, __func__, GEMM_FORM(type, 1, 0, 0, 0), a, b, c, batch);                      \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_GEMM(ts_sgemm, f32, float, float)
DEFINE_GEMM(ts_dgemm, f64, double, double)
DEFINE_GEMM(ts_cgemm, c32, const void*, void)
DEFINE_GEMM(ts_zgemm, c64, const void*, void)

ts_status ts_gemm_bin(ts_context* context, int64_t m, int64_t n, int64_t k, const char* a, int64_t lda,
                      const float* b, int64_t ldb, float* c, int64_t ldc) {
  if (context != nullptr && context->device != on_cpu)
    return guarded(context, __func__, [] { unsupported("gemm_bin runs only on the CPU"); });
  GemmForm form{f32, TS_ROW_MAJOR, TS_NO_TRANS, TS_NO_TRANS, m, n, k, 1, lda, ldb, 1, ldc};
  form.operation = gemm_bin::id;
  return multiply(context, __func__, form, a, b, c);
}
