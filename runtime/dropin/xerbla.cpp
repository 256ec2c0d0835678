#include "runtime/dropin/xerbla.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdio>
#include <cstring>

// The program's, or its other BLAS's. To define them here would replace those.
extern "C" {
[[gnu::weak]] void xerbla_(const char* routine, const int* argument, size_t length);
[[gnu::weak]] void cblas_xerbla(int argument, const char* routine, const char* format, ...);
[[gnu::weak]] extern int RowMajorStrg;
}

namespace tilesmith::dropin {
namespace {

bool is_in_executable(void* function) {
  Dl_info symbol{};
  link_map* object = nullptr;
  return function != nullptr &&
         dladdr1(function, &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) != 0 &&
         object->l_prev == nullptr;
}

void print_complaint(const char* routine, int argument) {
  std::fprintf(stderr, "tilesmith: argument %d of %s is invalid\n", argument, routine);
}

// m with n, and lda with ldb.
int swapped_back(int argument) {
  return argument == 4 || argument == 5    ? 9 - argument
         : argument == 9 || argument == 11 ? 20 - argument
                                           : argument;
}

}  // namespace

bool has_own_fortran_handler() { return is_in_executable(reinterpret_cast<void*>(xerbla_)); }
bool has_own_c_handler() { return is_in_executable(reinterpret_cast<void*>(cblas_xerbla)); }

void complain_in_fortran(const char* routine, int argument) {
  xerbla_ != nullptr ? xerbla_(routine, &argument, std::strlen(routine)) : print_complaint(routine, argument);
}

void complain_in_c(const char* routine, int argument, bool is_swapped) {
  // Netlib's handlers take the swapped number, and this flag.
  if (&RowMajorStrg != nullptr && cblas_xerbla != nullptr) {
    RowMajorStrg = is_swapped ? 1 : 0;
    cblas_xerbla(argument, routine, "");
    RowMajorStrg = 0;
    return;
  }
  if (is_swapped) argument = swapped_back(argument);
  cblas_xerbla != nullptr ? cblas_xerbla(argument, routine, "") : print_complaint(routine, argument);
}

}  // namespace tilesmith::dropin
