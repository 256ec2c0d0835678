// The commands that build kernels for use elsewhere, and that try a library out.
#include <iostream>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/problem/text.h"
#include "tuner/audit/audit.h"
#include "tuner/audit/bench.h"
#include "tuner/cli/commands.h"
#include "tuner/database/schedule_file.h"
#include "tuner/kit/format.h"
#include "tuner/kit/kit.h"
#include "tuner/library/library.h"
#include "tuner/library/size_limit.h"
#include "tuner/search/renewal.h"
#include "tuner/search/workload_tuner.h"

namespace tilesmith {
namespace {

fs::path library_to_load(const fs::path& folder) {
  fs::path file = shared_library_in(fs::absolute(folder));
  if (!fs::exists(file)) reject("{} holds no library: there is no {}", folder.string(), file.string());
  unsetenv("TILESMITH_LOG");  // Else replaying a log would lengthen it.
  return file;
}

std::vector<ModelRace> race_models(const Options& options, const fs::path& library) {
  Line settings = parse_overrides(options.overrides);
  const std::string accuracy = lower_case(settings.take("accuracy").value_or("standard"));
  if (!settings.pairs.empty()) reject("--set: an ONNX model runs with no other setting than accuracy");
  return race_onnx(options.workloads, {options.dimensions, options.inputs}, library,
                   options.threads.value_or(host_threads()), accuracy);
}

}  // namespace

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
  std::vector<Winner> chosen = renewed(selected_winners(selection, winners, std::cerr), compiler,
                                       WhenBusy::first_that_is_right, std::cerr);
  if (options.max_library_mib)
    chosen = winners_within(static_cast<int64_t>(*options.max_library_mib * (1 << 20)), selection, chosen,
                            compiler, std::cerr);
  const LibraryKernels kernels =
      select_kernels(selection, chosen, Catalogue(compiler.installation()), std::cerr);
  const std::vector<TunedRow> dropped = rows_missing_from(kernels.tuned, folder);
  write_library(kernels, compiler, folder);
  const auto tuned = std::ranges::count_if(
      kernels.tuned, [](const LibraryEntry& entry) { return !entry.kernel.is_generic(); });
  std::cerr << fmt::format("Wrote a library with {} tuned kernel(s) to {}\n", tuned, folder.string());
  if (!dropped.empty())
    std::cerr << fmt::format(
        "Warning: the library that it replaces had {} more winner(s), such as that of '{}' on {}. To have all "
        "the database's, run "
        "`tilesmith build -o {}`.\n",
        dropped.size(), to_text(dropped[0].problem), dropped[0].target.name(),
        quoted_for_shell(folder.string()));
}

int build_command(const Options& options) {
  const Workload workload = workload_of(options);
  build_library(options, workload, recorded_winners(options), Compiler(Installation()));
  return 0;
}

int bench_command(const Options& options) {
  const bool has_models = std::ranges::any_of(options.workloads, is_onnx_file);
  if (has_models && !std::ranges::all_of(options.workloads, is_onnx_file))
    reject("bench takes ONNX models or problems, but not both at once");
  const Workload workload = has_models ? Workload() : workload_of(options);
  check_memory(workload, default_memory_limit());
  const TemporaryFolder temporary;
  if (!options.library) {
    const Compiler compiler{Installation()};
    const Selection selection{.workload = workload,
                              .generic = has_models ? GenericChoice::all : GenericChoice::workload};
    const std::vector<Winner> winners =
        renewed(selected_winners(selection, recorded_winners(options), std::cerr), compiler,
                WhenBusy::first_that_is_right, std::cerr);
    write_library(select_kernels(selection, winners, Catalogue(Installation()), std::cerr), compiler,
                  temporary.path());
  }
  const fs::path folder = options.library.value_or(temporary.path());
  const fs::path file = library_to_load(folder);
  if (has_models) {
    print_model_races(race_models(options, folder), options.json, std::cout);
    return 0;
  }
  const BuiltLibrary library(file);
  library.set_threads(options.threads.value_or(0));
  print_bench(library, workload, options.json, std::cout);
  return 0;
}

int verify_command(const Options& options) {
  const Workload workload = workload_of(options);
  check_memory(workload, default_memory_limit());
  const fs::path file = library_to_load(*options.library);
  const AuditOrder order{file, read_contents(*options.library), workload, options.tolerance_percent / 100};
  audit(order, Compiler(Installation()), std::cout, std::cerr);
  return 0;
}

int kit_command(const Options& options) {
  const KitOrder order{workload_of(options), parse_isa(*options.isa), is_for_gpu(options) ? 1 : options.threads,
                       options.processor,    options.candidates,      limits_of(options),
                       cache_of(options)};
  for (const WorkloadEntry& entry : order.workload) {
    if (is_on_gpu(entry.problem.key) && order.isa != Isa::cuda)
      reject("'{}' needs a kit of its own, with --isa cuda", to_text(entry.problem));
  }
  check_algorithm(order.workload, order.limits.algorithm);
  check_output_folder(*options.output);
  if (const fs::path folder = *options.output;
      fs::exists(folder / "run") && !fs::exists(folder / manifest_name))
    reject("cannot write {}: it exists, and is not a kit's. Choose another folder", (folder / "run").string());
  std::optional<Database> history;
  if (fs::exists(database_file(options))) history.emplace(database_file(options), Database::Access::read);
  write_kit(order, history ? &*history : nullptr, Compiler(Installation()), *options.output, std::cerr);
  std::cerr << fmt::format("Wrote a kit to {}. Copy it to the target machine, and start its `run` there.\n",
                           *options.output);
  return 0;
}

}  // namespace tilesmith
