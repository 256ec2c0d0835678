#include "tuner/cli/commands.h"

#include <cmath>
#include <iostream>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/problem/text.h"
#include "tuner/kit/kit.h"
#include "tuner/library/library.h"
#include "tuner/record/record.h"
#include "tuner/report/bench.h"
#include "tuner/report/winners.h"
#include "tuner/search/budget.h"
#include "tuner/search/workload_tuner.h"
#include "tuner/system/foreground.h"

namespace tilesmith {
namespace {

constexpr double build_seconds = 1;

fs::path database_file(const Options& options) { return options.database.value_or(default_database); }

bool is_for_gpu(const Options& options) { return options.isa && parse_isa(*options.isa) == Isa::cuda; }

SearchLimits limits_of(const Options& options) {
  return {lower_case(options.algorithm), options.max_weight_growth};
}

// `--isa cuda` puts every problem on the GPU.
Workload workload_of(const Options& options) {
  std::vector<std::string> overrides = options.overrides;
  if (is_for_gpu(options) && std::ranges::count(overrides, "device=cuda") == 0)
    overrides.emplace_back("device=cuda");
  return read_workload(options.workloads, overrides, {options.dimensions, [](const std::string& note) {
                                                        std::cerr << "Left out " << note << '\n';
                                                      }});
}

std::vector<Winner> recorded_winners(const Options& options) {
  if (options.database || fs::exists(default_database))
    return Database(database_file(options), Database::Access::read).winners();
  std::cerr << fmt::format("There is no {} here, so the library gets only generic kernels.\n",
                           default_database);
  return {};
}

void build(const Options& options, const Workload& workload, const std::vector<Winner>& winners,
           const Compiler& compiler, const fs::path& folder) {
  const std::vector<LibraryEntry> entries = select_kernels(
      {workload, options.architecture, options.cpu, options.gpu, options.generic, options.max_weight_growth},
      winners, generic_kernels(compiler.installation()), std::cerr);
  write_library(entries, compiler, folder);
  const auto tuned =
      std::ranges::count_if(entries, [](const LibraryEntry& entry) { return !entry.kernel.is_generic(); });
  std::cerr << fmt::format("Wrote a library with {} tuned kernel(s) to {}\n", tuned, folder.string());
}

}  // namespace

int tune_command(const Options& options) {
  const Workload workload = workload_of(options);
  const double budget = options.budget.value_or(default_budget(workload));
  if (!std::isfinite(budget) || budget <= 0)
    reject("--budget must be a positive number of seconds, not {}", budget);
  const Deadline deadline = deadline_in(budget - (options.output ? std::min(build_seconds, budget / 10) : 0));
  const Target target{host_cpu(), options.isa && !is_for_gpu(options) ? parse_isa(*options.isa) : host_isa(),
                      options.threads.value_or(usable_cpus())};
  if (!can_run(host_isa(), target.isa))
    reject("this CPU cannot run {}; its best is {}. To tune for another machine, use `tilesmith kit`",
           to_text(target.isa), to_text(host_isa()));
  if (target.threads > usable_cpus()) {
    std::cerr << fmt::format("Warning: {} threads will share {} CPU(s), which distorts their times.\n",
                             target.threads, usable_cpus());
  }
  const int64_t memory_limit =
      options.memory_limit_mib ? *options.memory_limit_mib << 20 : default_memory_limit();
  const SearchLimits limits = limits_of(options);
  const Cache cache = parse_cache(options.cache);
  check_memory(workload, memory_limit);
  check_algorithm(workload, limits.algorithm);
  if (std::ranges::any_of(workload, is_on_gpu, [](const WorkloadEntry& entry) { return entry.problem.key; }))
    gpu_target();
  if (options.output) {
    check_output_folder(*options.output);
    for (const char* part : {"include", "lib"}) check_output_folder(fs::path(*options.output) / part);
  }

  const Compiler compiler{Installation()};
  Database database(database_file(options), Database::Access::write);
  database.begin_run(new_run());
  const int failed =
      tune_workload({compiler, database, std::cerr, target, memory_limit, limits, cache}, workload, deadline);
  std::vector<Winner> winners;
  for (const WorkloadEntry& entry : workload) {
    if (const auto winner = database.winner(entry.problem, target_for(entry.problem.key, target)))
      winners.push_back(*winner);
  }
  std::ranges::stable_sort(winners, {}, [](const Winner& winner) { return winner.target.isa; });
  std::cout << winners_table(winners) << std::flush;
  if (failed > 0) throw std::runtime_error(fmt::format("{} problem(s) could not be tuned", failed));
  if (options.output) {
    std::vector<Winner> all = database.winners();
    std::erase_if(all, [&](const Winner& winner) {
      return is_on_gpu(winner.problem.key) && std::ranges::none_of(winners, [&](const Winner& tuned) {
               return tuned.target.name() == winner.target.name();
             });
    });
    try {
      build(options, workload, all, compiler, *options.output);
    } catch (const Error& error) {
      throw std::runtime_error(error.what());  // The database has changed, which bad input never makes it do.
    }
  }
  return 0;
}

int build_command(const Options& options) {
  const Workload workload = workload_of(options);
  build(options, workload, recorded_winners(options), Compiler(Installation()), options.output.value_or(""));
  return 0;
}

int bench_command(const Options& options) {
  const Workload workload = workload_of(options);
  check_memory(workload, default_memory_limit());
  const TemporaryFolder temporary;
  if (!options.library) {
    write_library(select_kernels({.workload = workload, .generic = GenericChoice::workload},
                                 recorded_winners(options), generic_kernels(Installation()), std::cerr),
                  Compiler(Installation()), temporary.path());
  }
  const fs::path file = fs::absolute(options.library.value_or(temporary.path())) / "lib/libtilesmith.so";
  if (!fs::exists(file)) reject("--library: there is no {}", file.string());
  unsetenv("TILESMITH_LOG");  // Else replaying a log would lengthen it.
  const BuiltLibrary library(file);
  library.set_threads(options.threads.value_or(0));
  print_bench(library, workload, options.json, std::cout);
  return 0;
}

int import_command(const Options& options) {
  for (const std::string& source : options.workloads) {
    if (!is_model_file(source)) reject("{}: a model's name ends in .cfg (darknet) or .onnx", source);
  }
  std::string notes;
  const auto note = [&](const std::string& text) { notes += "# Left out " + text + '\n'; };
  try {
    std::cout << to_text(read_workload(options.workloads, options.overrides, {options.dimensions, note}));
  } catch (const Error&) {
    std::cerr << notes;  // They may say why there is no problem.
    throw;
  }
  std::cout << notes;
  return 0;
}

int record_command(const Options& options) try {
  if (options.command.empty()) reject("record needs a command: tilesmith record -o FILE -- COMMAND...");
  const int status = record({options.command, options.output.value_or(""), options.takes_darknet},
                            Compiler(Installation()), std::cerr);
  return end_as(status);
} catch (const CannotRun& error) {
  std::cerr << "tilesmith: " << error.what() << '\n';
  return error.status;
}

int kit_command(const Options& options) {
  const KitOrder order{
      workload_of(options),      parse_isa(*options.isa), is_for_gpu(options) ? 1 : options.threads,
      options.processor,         options.candidates,      limits_of(options),
      parse_cache(options.cache)};
  for (const WorkloadEntry& entry : order.workload) {
    if (is_on_gpu(entry.problem.key) && order.isa != Isa::cuda)
      reject("'{}' needs a kit of its own, with --isa cuda", to_text(entry.problem));
  }
  check_algorithm(order.workload, order.limits.algorithm);
  check_output_folder(*options.output);
  std::optional<Database> history;
  if (fs::exists(database_file(options))) history.emplace(database_file(options), Database::Access::read);
  write_kit(order, history ? &*history : nullptr, Compiler(Installation()), *options.output, std::cerr);
  std::cerr << fmt::format("Wrote a kit to {}. Copy it to the target machine, and start its `run` there.\n",
                           *options.output);
  return 0;
}

int merge_command(const Options& options) {
  merge_sources(options.sources, database_file(options), std::cerr);
  return 0;
}

int query_command(const Options& options) {
  const auto wanted = options.problem ? std::optional(read_workload({*options.problem})) : std::nullopt;
  std::vector<Winner> winners = Database(database_file(options), Database::Access::read).winners();
  std::erase_if(winners, [&](const Winner& winner) {
    return wanted && std::ranges::none_of(*wanted, [&](const WorkloadEntry& entry) {
             return winner.problem.key == entry.problem.key &&
                    winner.problem.accuracy <= entry.problem.accuracy;
           });
  });
  if (winners.empty())
    std::cerr << (wanted ? "The database has no winner for that problem.\n" : "The database has no winners.\n");
  std::cout << (options.json ? winners_json(winners) : winners_table(winners));
  return 0;
}

}  // namespace tilesmith
