#include "runtime/dropin/routine.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace tilesmith::dropin {
namespace {

Tally* join_tally() {
  const char* path = secure_getenv(tally_variable);
  Tally* joined = path == nullptr ? nullptr : Tally::map(path);
  if (joined != nullptr) ++joined->programs;
  return joined;
}

std::vector<std::string> loaded_files() {
  std::vector<std::string> files;
  const auto add = [](dl_phdr_info* object, size_t /*size*/, void* list) {
    if (*object->dlpi_name != '\0')
      static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(add, &files);
  return files;
}

// Not RTLD_NEXT, which misses what a plugin has loaded for itself, as a Python module does. The library stays
// open.
void* definition_elsewhere(const char* name) {
  for (const std::string& file : loaded_files()) {
    void* library = dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    void* found = dlsym(library, name);
    if (found != nullptr && dlsym(library, "tilesmith_dropin") == nullptr) return found;
    dlclose(library);
  }
  dlerror();  // The program must not find these searches' errors.
  return nullptr;
}

}  // namespace

Tally* const tally = join_tally();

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
  ts_context_set_threads(context, 0);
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
