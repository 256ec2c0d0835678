#include "tuner/cli/options.h"

#include <iostream>

#include "runtime/cpu.h"
#include "tuner/database/schedule_file.h"
#include "tuner/library/size_limit.h"
#include "tuner/search/renewal.h"

namespace tilesmith {

fs::path database_file(const Options& options) { return options.database.value_or(default_database); }

bool is_for_gpu(const Options& options) { return options.isa && parse_isa(*options.isa) == Isa::cuda; }

SearchLimits limits_of(const Options& options) {
  return {lower_case(options.algorithm), options.max_weight_growth};
}

Workload workload_of(const Options& options) {
  std::vector<std::string> overrides = options.overrides;
  if (is_for_gpu(options) && std::ranges::count(overrides, "device=cuda") == 0)
    overrides.emplace_back("device=cuda");
  return read_workload(options.workloads, overrides, {options.dimensions, [](const std::string& note) {
                                                        std::cerr << "Left out " << note << '\n';
                                                      }});
}

Filter filter_of(const Options& options, const Workload& workload) {
  return {workload, options.operation, options.sizes, options.target, options.algorithm};
}

std::vector<Winner> recorded_winners(const Options& options) {
  std::vector<Winner> winners;
  if (options.database || (options.schedules.empty() && fs::exists(default_database))) {
    winners = Database(database_file(options), Database::Access::read).winners();
  } else if (options.schedules.empty()) {
    std::cerr << fmt::format("There is no {} here, so the library gets only generic kernels.\n",
                             default_database);
  }
  std::ranges::move(read_schedule_files(options.schedules), std::back_inserter(winners));
  return winners;
}

void build_library(const Options& options, const Workload& workload, const std::vector<Winner>& winners,
                   const Compiler& compiler) {
  const Selection selection{workload,    options.architecture, options.cpu,
                            options.gpu, options.generic,      options.max_weight_growth};
  const fs::path folder = options.output.value_or("");
  check_output_folder(folder);
  std::vector<Winner> chosen = renewed(selected_winners(selection, winners, std::cerr), compiler, std::cerr);
  if (options.max_library_mib)
    chosen = winners_within(static_cast<int64_t>(*options.max_library_mib * (1 << 20)), selection, chosen,
                            compiler, std::cerr);
  const std::vector<LibraryEntry> entries =
      select_kernels(selection, chosen, generic_kernels(compiler.installation()), std::cerr);
  write_library(entries, compiler, folder);
  const auto tuned =
      std::ranges::count_if(entries, [](const LibraryEntry& entry) { return !entry.kernel.is_generic(); });
  std::cerr << fmt::format("Wrote a library with {} tuned kernel(s) to {}\n", tuned, folder.string());
}

}  // namespace tilesmith
