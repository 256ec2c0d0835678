#include "tuner/cli/options.h"

#include <iostream>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "tuner/import/onnx.h"
#include "tuner/library/library.h"

namespace tilesmith {

fs::path database_file(const Options& options) { return options.database.value_or(default_database); }

bool is_for_gpu(const Options& options) { return options.isa && parse_isa(*options.isa) == Isa::cuda; }

// A model's other layers run between two calls of one.
Cache cache_of(const Options& options) {
  if (options.cache) return parse_cache(*options.cache);
  return std::ranges::any_of(options.workloads, is_onnx_file) ? Cache::cold : default_cache;
}

SearchLimits limits_of(const Options& options) {
  return {lower_case(options.algorithm), options.max_weight_growth};
}

Workload workload_of(const Options& options, std::vector<std::string>& notes) try {
  std::vector<std::string> overrides = options.overrides;
  if (is_for_gpu(options) && std::ranges::count(overrides, "device=cuda") == 0)
    overrides.emplace_back("device=cuda");
  std::optional<TemporaryFolder> library;
  const auto generic_library = [&] {
    if (!library)
      write_generic_library({}, Compiler(Installation()), library.emplace().path(), provider_library);
    return library->path().string();
  };
  return read_workload(options.workloads, overrides,
                       {options.dimensions, options.inputs, generic_library,
                        [&](const std::string& note) { notes.push_back(note); }});
} catch (const Error&) {
  print_notes(notes, "", std::cerr);  // They may say why there is no problem.
  throw;
}

Workload workload_of(const Options& options) {
  std::vector<std::string> notes;
  Workload workload = workload_of(options, notes);
  print_notes(notes, "", std::cerr);
  return workload;
}

void print_notes(const std::vector<std::string>& notes, const char* prefix, std::ostream& out) {
  for (const std::string& note : notes) out << prefix << note << '\n';
}

Filter filter_of(const Options& options, const Workload& workload) {
  return {workload, options.operation, options.sizes, options.target, options.algorithm};
}

}  // namespace tilesmith
