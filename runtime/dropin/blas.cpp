// libtilesmith_blas.so: gemm and trtri under the names of BLAS, CBLAS and LAPACK, with 32-bit integers.
#include <string_view>

#include "runtime/dropin/product.h"
#include "runtime/dropin/xerbla.h"
#include "runtime/problem/trtri.h"

namespace tilesmith::dropin {
namespace {

constexpr size_t one_letter = 1;  // Fortran passes each string's length after the other arguments.

// Its place among `letters`, in either case, or -1.
int choice_of(char letter, std::string_view letters) {
  return static_cast<int>(letters.find(static_cast<char>(letter & ~0x20)));
}

// The first bad argument of Fortran's routine, from 1, or else 0. The product is column-major.
template <typename Element>
int bad_argument(const Product<Element>& p) {
  const std::array<std::pair<bool, int>, 8> checks{
      {{p.trans_a < 0, 1},
       {p.trans_b < 0, 2},
       {p.m < 0, 3},
       {p.n < 0, 4},
       {p.k < 0, 5},
       {p.lda < std::max(1, p.trans_a == gemm::plain ? p.m : p.k), 8},
       {p.ldb < std::max(1, p.trans_b == gemm::plain ? p.k : p.n), 10},
       {p.ldc < std::max(1, p.m), 13}}};
  for (const auto& [is_bad, argument] : checks) {
    if (is_bad) return argument;
  }
  return 0;
}

template <typename Element>
void fortran_gemm(Routine& routine, const char* capitals, const char* trans_a, const char* trans_b,
                  const int* m, const int* n, const int* k, const Element* alpha, const Element* a,
                  const int* lda, const Element* b, const int* ldb, const Element* beta, Element* c,
                  const int* ldc) {
  const Product<Element> by_columns{choice_of(*trans_a, "NTC"),
                                    choice_of(*trans_b, "NTC"),
                                    *m,
                                    *n,
                                    *k,
                                    *alpha,
                                    a,
                                    *lda,
                                    b,
                                    *ldb,
                                    *beta,
                                    c,
                                    *ldc};
  const std::tuple arguments(trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, one_letter,
                             one_letter);
  if (const int bad = bad_argument(by_columns); bad != 0) {
    if (has_own_fortran_handler() || !routine.forward(arguments)) complain_in_fortran(capitals, bad);
    return;
  }
  const Product<Element> product = by_columns.transposed();
  routine.serve(product, [&] { return product.key(); }, arguments);
}

// OpenBLAS has a fourth, which only conjugates. A complex product with it is left to OpenBLAS.
template <typename Element>
int transpose_of(int trans) {
  if (trans < TS_NO_TRANS || trans > TS_CONJ_TRANS + 1) return -1;
  return (trans - TS_NO_TRANS) % (std::is_floating_point_v<Element> ? 3 : 4);
}

template <typename Element>
void c_gemm(Routine& routine, int layout, int trans_a, int trans_b, int m, int n, int k, Element alpha,
            const Element* a, int lda, const Element* b, int ldb, Element beta, Element* c, int ldc) {
  const Product<Element> given{transpose_of<Element>(trans_a),
                               transpose_of<Element>(trans_b),
                               m,
                               n,
                               k,
                               alpha,
                               a,
                               lda,
                               b,
                               ldb,
                               beta,
                               c,
                               ldc};
  const bool is_row_major = layout == TS_ROW_MAJOR;
  const Product<Element> product = is_row_major ? given : given.transposed();
  const std::tuple arguments(layout, trans_a, trans_b, m, n, k, as_blas_scalar(alpha), a, lda, b, ldb,
                             as_blas_scalar(beta), c, ldc);
  const int bad_in_fortran = given.trans_a < 0 ? 1 : given.trans_b < 0 ? 2 : bad_argument(product.transposed());
  const bool has_layout = is_row_major || layout == TS_COL_MAJOR;
  if (has_layout && bad_in_fortran == 0) {
    routine.serve(product, [&] { return product.key(); }, arguments);
  } else if (has_own_c_handler() || !routine.forward(arguments)) {
    complain_in_c(routine.name(), has_layout ? bad_in_fortran + 1 : 1, is_row_major);
  }
}

template <typename Element>
void fortran_trtri(Routine& routine, const char* capitals, const char* uplo, const char* diag, const int* n,
                   Element* a, const int* lda, int* info) {
  const int triangle = choice_of(*uplo, "LU");
  const int diagonal = choice_of(*diag, "NU");
  *info = triangle < 0 ? -1 : diagonal < 0 ? -2 : *n < 0 ? -3 : *lda < std::max(1, *n) ? -5 : 0;
  const std::tuple arguments(uplo, diag, n, a, lda, info, one_letter, one_letter);
  if (*info != 0) {
    if (has_own_fortran_handler() || !routine.forward(arguments)) complain_in_fortran(capitals, -*info);
    return;
  }
  if (*n == 0) return;
  const auto compute = [&](ts_context* context) {
    const auto invert = std::get<type_of<Element>>(std::make_tuple(ts_strtri, ts_dtrtri, ts_ctrtri, ts_ztrtri));
    const ts_status status = invert(context, triangle == trtri::upper ? TS_UPPER : TS_LOWER,
                                    diagonal == trtri::unit ? TS_UNIT : TS_NON_UNIT, *n, a, *lda, a, *lda);
    if (status != TS_SINGULAR) return status;
    int64_t matrix = 0;
    int64_t index = 0;
    ts_context_singular(context, &matrix, &index);
    *info = static_cast<int>(index) + 1;
    return TS_OK;
  };
  const auto problem = [&] {
    Key key{trtri::id};
    key[trtri::n] = *n;
    key[trtri::uplo] = triangle;
    key[trtri::diag] = diagonal;
    key[trtri::lda] = key[trtri::ldinv] = *lda;
    key[trtri::batch] = 1;
    key[type_field] = type_of<Element>;
    return key;
  };
  routine.serve(compute, problem, arguments);
}

template <typename Element>
Element value_of(Element value) {
  return value;
}
template <typename Element>
Element value_of(const Element* address) {
  return *address;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses, misc-use-internal-linkage): the arguments are types.
#define DEFINE_ROUTINES(letter, capital, Element, Passed)                                                      \
  extern "C" void letter##gemm_(const char* trans_a, const char* trans_b, const int* m, const int* n,          \
                                const int* k, const Element* alpha, const Element* a, const int* lda,          \
                                const Element* b, const int* ldb, const Element* beta, Element* c,             \
                                const int* ldc) {                                                              \
    static Routine routine(#letter "gemm_");                                                                   \
    fortran_gemm(routine, capital "GEMM ", trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);    \
  }                                                                                                            \
  extern "C" void cblas_##letter##gemm(int layout, int trans_a, int trans_b, int m, int n, int k,              \
                                       Passed alpha, const Element* a, int lda, const Element* b, int ldb,     \
                                       Passed beta, Element* c, int ldc) {                                     \
    static Routine routine("cblas_" #letter "gemm");                                                           \
    c_gemm(routine, layout, trans_a, trans_b, m, n, k, value_of<Element>(alpha), a, lda, b, ldb,               \
           value_of<Element>(beta), c, ldc);                                                                   \
  }                                                                                                            \
  extern "C" void letter##trtri_(const char* uplo, const char* diag, const int* n, Element* a, const int* lda, \
                                 int* info) {                                                                  \
    static Routine routine(#letter "trtri_");                                                                  \
    fortran_trtri(routine, capital "TRTRI", uplo, diag, n, a, lda, info);                                      \
  }

DEFINE_ROUTINES(s, "S", float, float)
DEFINE_ROUTINES(d, "D", double, double)
DEFINE_ROUTINES(c, "C", std::complex<float>, const std::complex<float>*)
DEFINE_ROUTINES(z, "Z", std::complex<double>, const std::complex<double>*)
// NOLINTEND(bugprone-macro-parentheses, misc-use-internal-linkage)

}  // namespace tilesmith::dropin
