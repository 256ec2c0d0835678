#include "runtime/host_openmp.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "runtime/loaded_files.h"

namespace tilesmith::host_openmp {

namespace {

struct Functions {
  int (*in_parallel)();
  int (*get_max_threads)();
  int (*get_thread_limit)();
  int (*get_num_places)();
  int (*get_place_num_procs)(int);
  void (*get_place_proc_ids)(int, int*);
};

std::atomic<const Functions*> found = nullptr;

// Wheels add a hash to these names.
bool is_openmp(std::string_view file) {
  file.remove_prefix(file.rfind('/') + 1);
  return file.starts_with("libgomp") || file.starts_with("libomp") || file.starts_with("libiomp");
}

// The library stays open.
std::optional<Functions> functions_in(const std::string& file) {
  void* library = dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  const auto resolve = [&]<typename Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    return function != nullptr;
  };
  Functions own{};
  if (library != nullptr && resolve(own.in_parallel, "omp_in_parallel") &&
      resolve(own.get_max_threads, "omp_get_max_threads") &&
      resolve(own.get_thread_limit, "omp_get_thread_limit") &&
      resolve(own.get_num_places, "omp_get_num_places") &&
      resolve(own.get_place_num_procs, "omp_get_place_num_procs") &&
      resolve(own.get_place_proc_ids, "omp_get_place_proc_ids"))
    return own;
  dlerror();  // The application must not find this search's error.
  return std::nullopt;
}

}  // namespace

void find() {
  if (found != nullptr) return;
  for (const std::string& file : loaded_files(is_openmp)) {
    if (const std::optional<Functions> own = functions_in(file)) {
      static const Functions first = *own;
      found = &first;
      return;
    }
  }
}

std::optional<int> threads() {
  const Functions* omp = found;
  return omp == nullptr ? std::nullopt
                        : std::optional(std::min(omp->get_max_threads(), omp->get_thread_limit()));
}

bool is_in_parallel_region() {
  const Functions* omp = found;
  return omp != nullptr && omp->in_parallel() != 0;
}

std::optional<cpu_set_t> places() {
  const Functions* omp = found;
  if (omp == nullptr || omp->get_num_places() == 0) return std::nullopt;
  cpu_set_t all{};
  for (int place = 0; place < omp->get_num_places(); ++place) {
    std::vector<int> cpus(omp->get_place_num_procs(place));
    omp->get_place_proc_ids(place, cpus.data());
    for (const int cpu : cpus) CPU_SET(cpu, &all);
  }
  return all;
}

}  // namespace tilesmith::host_openmp
