// The BLAS-shaped calls of triangular inversion.
#include "runtime/problem/trtri.h"

#include "runtime/api/context.h"
#include "runtime/problem/strided.h"

using namespace tilesmith;

namespace {

// A call's arguments, but for its matrices.
struct Form {
  ElementType type;
  int uplo, diag;
  int64_t n, lda, ldinv;
  int64_t batch = 1;
  bool is_listed = false;
  int64_t stride_a = 0, stride_inv = 0;

  [[nodiscard]] bool is_empty() const { return n == 0 || batch == 0; }
};

// A list takes the kernel of a dense batch. Where that would be past the limits, it has no strides, and is not
// tuned.
Problem as_listed(Problem one, int32_t count) {
  using namespace trtri;
  one.key[batch] = count;
  Problem dense = one;
  dense.key[stride_a] = dense_stride(count, one.key[n], one.key[lda]);
  dense.key[stride_inv] = dense_stride(count, one.key[n], one.key[ldinv]);
  return is_valid(dense) ? dense : one;
}

// It is finished unless the call is empty.
Problem checked_problem(const ts_context& context, const Form& form) {
  using namespace trtri;
  Problem problem{.key = {id}};
  Key& key = problem.key;
  key[uplo] = checked_choice("uplo", form.uplo, "ts_uplo", TS_UPPER, TS_LOWER) == 0 ? upper : lower;
  key[diag] = checked_choice("diag", form.diag, "ts_diag", TS_NON_UNIT, TS_UNIT);
  key[n] = checked_size("n", form.n, 0);
  key[lda] = checked_size("lda", form.lda, form.n);
  key[ldinv] = checked_size("ldinv", form.ldinv, form.n);
  key[batch] = checked_size("batch", form.batch, 0);
  if (form.batch > 1 && !form.is_listed) {
    key[stride_a] = checked_size("stride_a", form.stride_a, 0);
    key[stride_inv] = checked_size("stride_inv", form.stride_inv, 0);
  }
  key[type_field] = form.type;
  key[device_field] = context.device;
  if (form.is_empty()) return problem;
  if (form.is_listed) key[batch] = 1;
  finish_sizes(problem);
  return form.is_listed ? as_listed(problem, static_cast<int32_t>(form.batch)) : problem;
}

// The GPU's lists cannot be read here.
bool has_one_in_place(const ts_context& context, const Form& form, const void* a, const void* inverse) {
  if (!form.is_listed || context.device != on_cpu) return a == inverse;
  const auto* matrices = static_cast<const void* const*>(a);
  return !std::equal(matrices, matrices + form.batch, static_cast<const void* const*>(inverse),
                     std::not_equal_to());
}

ts_status invert(ts_context* context, const char* function, const Form& form, const void* a,
                 const void* inverse) {
  return guarded(context, function, [&] {
    if (form.is_empty()) {
      checked_problem(*context, form);
      context->admits_without_kernel("it is empty");
      return;
    }
    const int kind = trtri::id << 24 | context->threads << 8 | context->device << 4 | form.type << 2;
    const Signature signature{signature_pair(kind, form.is_listed ? 1 : 0),
                              signature_pair(form.uplo, form.diag),
                              form.n,
                              form.lda,
                              form.ldinv,
                              form.batch,
                              form.stride_a,
                              form.stride_inv};
    const Binding& binding = context->recall(signature, [&] {
      return new_binding(checked_problem(*context, form), context->isa, context->threads);
    });
    const Key& key = binding.problem.key;
    if (form.is_listed) {
      context->require_matrices(static_cast<const void* const*>(a), "a", key[trtri::batch]);
      context->require_matrices(static_cast<const void* const*>(inverse), "inv", key[trtri::batch]);
    } else {
      context->require_matrix(a, "a");
      context->require_matrix(inverse, "inv");
    }
    if (!may_be_in_place(key) && !context->queried_bytes && has_one_in_place(*context, form, a, inverse))
      check_in_place(key);
    KernelCall call{.operands = {a, nullptr, inverse}};
    call.operands[Operand::list] = form.is_listed ? inverse : nullptr;
    context->run(binding, call);
  });
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define DEFINE_TRTRI(name, type, Element)                                                                      \
  ts_status name(ts_context* context, ts_uplo uplo, ts_diag diag, int64_t n, const Element* a, int64_t lda,    \
                 Element* inv, int64_t ldinv) {                                                                \
    return invert(context, __func__, {type, uplo, diag, n, lda, ldinv}, a, inv);                               \
  }                                                                                                            \
  ts_status name##_strided_batched(ts_context* context, ts_uplo uplo, ts_diag diag, int64_t n,                 \
                                   const Element* a, int64_t lda, int64_t stride_a, Element* inv,              \
                                   int64_t ldinv, int64_t stride_inv, int64_t batch) {                         \
    return invert(context, __func__, {type, uplo, diag, n, lda, ldinv, batch, false, stride_a, stride_inv}, a, \
                  inv);                                                                                        \
  }                                                                                                            \
  ts_status name##_batched(ts_context* context, ts_uplo uplo, ts_diag diag, int64_t n,                         \
                           const Element* const* a, int64_t lda, Element* const* inv, int64_t ldinv,           \
                           int64_t batch) {                                                                    \
    return invert(context, __func__, {type, uplo, diag, n, lda, ldinv, batch, true},                           \
                  static_cast<const void*>(a), static_cast<const void*>(inv));                                 \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_TRTRI(ts_strtri, f32, float)
DEFINE_TRTRI(ts_dtrtri, f64, double)
DEFINE_TRTRI(ts_ctrtri, c32, void)
DEFINE_TRTRI(ts_ztrtri, c64, void)
