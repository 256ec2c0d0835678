#include "runtime/cuda/api.h"

#include <dlfcn.h>

#include "runtime/error.h"

namespace tilesmith::cuda {
namespace {

[[noreturn]] void throw_no_device(std::string_view cause) {
  throw Error(TS_NO_DEVICE, fmt::format("device=cuda is not available: {}", cause));
}

void* open_library(std::initializer_list<const char*> names) {
  std::string causes;
  for (const char* name : names) {
    if (void* library = dlopen(name, RTLD_NOW)) return library;
    causes += fmt::format("{}{}", causes.empty() ? "" : "; ", dlerror());
  }
  throw_no_device(causes);
}

template <auto fail, typename Signature>
void resolve(void* library, Function<fail, Signature>& function) {
  function.unchecked = reinterpret_cast<Signature*>(dlsym(library, function.name));
  if (function.unchecked == nullptr) throw_no_device(fmt::format("it needs CUDA 12 or later: {}", dlerror()));
}

std::string describe(const Driver& functions, int status) {
  const char* text = nullptr;
  functions.cuGetErrorString.unchecked(status, &text);
  return fmt::format("{} (CUDA error {})", text == nullptr ? "unknown" : text, status);
}

#define RESOLVE(name, ...) resolve(library, functions.name);

Driver load_driver() {
  void* library = open_library({"libcuda.so.1"});
  Driver functions;
  TILESMITH_DRIVER_FUNCTIONS(RESOLVE)
  if (const int status = functions.cuInit.unchecked(0); status != 0)
    throw_no_device(describe(functions, status));
  return functions;
}

Blas load_blas() {
  // cuBLAS 13 loads under an older driver too, and then fails in its first call.
  int version = 0;
  driver().cuDriverGetVersion(&version);
  void* library = version >= 13000 ? open_library({"libcublas.so.13", "libcublas.so.12"})
                                   : open_library({"libcublas.so.12"});
  // dlsym also searches a library's dependencies, which gives the cuBLASLt of the same version.
  Blas functions;
  TILESMITH_BLAS_FUNCTIONS(RESOLVE)
  return functions;
}

}  // namespace

const Driver& driver() {
  static const Driver functions = load_driver();
  return functions;
}

const Blas& blas() {
  static const Blas functions = load_blas();
  return functions;
}

void throw_driver_error(const char* function, int status) {
  throw Error(status == driver_out_of_memory ? TS_OUT_OF_MEMORY : TS_DEVICE_ERROR,
              fmt::format("{} failed: {}", function, describe(driver(), status)));
}

void throw_blas_error(const char* function, int status) {
  throw Error(status == blas_alloc_failed ? TS_OUT_OF_MEMORY : TS_DEVICE_ERROR,
              fmt::format("{} failed with cuBLAS status {}", function, status));
}

}  // namespace tilesmith::cuda
