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

// It is finished unless the call is empty. A listed batch takes the kernel of a dense one.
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
  if (form.batch > 1) {
    key[stride_a] = form.is_listed ? dense_stride(key[batch], key[n], key[lda])
                                   : checked_size("stride_a", form.stride_a, 0);
    key[stride_inv] = form.is_listed ? dense_stride(key[batch], key[n], key[ldinv])
                                     : checked_size("stride_inv", form.stride_inv, 0);
  }
  key[type_field] = form.type;
  key[device_field] = context.device;
  if (!form.is_empty()) finish_sizes(problem);
  return problem;
}

void check_lists(const ts_context& context, const Key& key, const void* const* a, const void* const* inverses) {
  context.require_matrices(a, "a", key[trtri::batch]);
  context.require_matrices(inverses, "inv", key[trtri::batch]);
  if (context.queried_bytes || trtri::fits_in_place(key)) return;
  bool is_in_place = a == inverses;
  for (int item = 0; context.device == on_cpu && item < key[trtri::batch]; ++item)
    is_in_place |= a[item] == inverses[item];
  if (is_in_place) trtri::operation().check_in_place(key);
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
    const Binding& binding =
        context->recall(signature, context->threads, [&] { return checked_problem(*context, form); });
    const Key& key = binding.problem.key;
    if (form.is_listed) {
      check_lists(*context, key, static_cast<const void* const*>(a), static_cast<const void* const*>(inverse));
    } else {
      context->require_matrix(a, "a");
      context->require_matrix(inverse, "inv");
      if (a == inverse && a != nullptr && !trtri::fits_in_place(key)) trtri::operation().check_in_place(key);
    }
    KernelCall call{.x = a, .out = const_cast<void*>(inverse), .is_listed = form.is_listed ? 1 : 0};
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
