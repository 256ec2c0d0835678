#include "runtime/dropin/routine.h"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "runtime/cpu.h"
#include "runtime/loaded_files.h"

namespace tilesmith::dropin {
namespace {

Tally* join_tally() {
  const char* path = secure_getenv(tally_variable);
  Tally* joined = path == nullptr ? nullptr : Tally::map(path);
  if (joined != nullptr) ++joined->programs;
  return joined;
}

// As in those libraries, these come before OpenMP's count, and cannot pass the CPUs'. Zero: neither is set.
int blas_threads() {
  const std::optional<int> openblas = count_in_environment("OPENBLAS_NUM_THREADS");
  const std::optional<int> mkl = count_in_environment("MKL_NUM_THREADS");
  return openblas || mkl ? std::min({openblas.value_or(max_threads), mkl.value_or(max_threads), allowed_cpus()})
                         : 0;
}

}  // namespace

Tally* const tally = join_tally();

// Not RTLD_NEXT, which misses what a plugin has loaded for itself. The library stays open.
void* definition_elsewhere(const char* name) {
  for (const std::string& file : loaded_files([](std::string_view) { return true; })) {
    void* library = dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    void* found = dlsym(library, name);
    if (found != nullptr && dlsym(library, "tilesmith_dropin") == nullptr) return found;
    dlclose(library);
  }
  dlerror();  // The program must not find these searches' errors.
  return nullptr;
}

// Not a thread_local object, which would be gone before the program's exit handlers run.
ts_context* thread_context() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void* context) { ts_context_destroy(static_cast<ts_context*>(context)); });
    return made;
  }();
  static std::atomic<bool> is_misconfigured = false;
  auto* context = static_cast<ts_context*>(pthread_getspecific(key));
  if (context == nullptr && !is_misconfigured) {
    if (ts_context_create(&context) == TS_INVALID_ARGUMENT && !is_misconfigured.exchange(true))
      std::fputs("tilesmith: not in use, since TILESMITH_LOG or TILESMITH_MAX_ISA is invalid\n", stderr);
    pthread_setspecific(key, context);
  }
  static const int threads = blas_threads();
  ts_context_set_threads(context, threads);
  return context;
}

void* Routine::original() {
  if (!has_searched_) {
    original_ = definition_elsewhere(name_);
    has_searched_ = true;
  }
  return original_;
}

// To return would pass an unwritten output for a result.
void Routine::give_up(const ts_context* context) const {
  std::fprintf(stderr, "tilesmith: %s failed, and the program has no other: %s\n", name_,
               context == nullptr ? "no context could be created" : ts_context_error(context));
  std::abort();
}

}  // namespace tilesmith::dropin

// Tells one drop-in from the libraries that it stands in for.
extern "C" const char tilesmith_dropin = 1;  // NOLINT(misc-use-internal-linkage)
