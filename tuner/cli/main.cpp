#include <CLI/CLI.hpp>
#include <cmath>
#include <iostream>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "tuner/cli/commands.h"
#include "tuner/cluster/shard.h"
#include "tuner/system/exit_status.h"

using namespace tilesmith;

namespace {

void add_database(CLI::App& command, Options& options) {
  command.add_option("--db", options.database, fmt::format("The database (default: {})", default_database))
      ->type_name("FILE");
}

void add_settings(CLI::App& command, Options& options) {
  command.add_option("--set", options.overrides, "Set a key in every problem that has it")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command
      .add_option("--dim", options.dimensions,
                  "Set an ONNX model's symbolic size, or INPUT:AXIS, to a value or a range such as 1..8")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command.add_option("--inputs", options.inputs, "Run an ONNX model on the arrays in this .npz file")
      ->type_name("FILE");
}

void add_workload(CLI::App& command, Options& options) {
  command.add_option("WORKLOAD", options.workloads, "Workload files, model files, or problems in quotes");
  add_database(command, options);
  add_settings(command, options);
}

void add_weight_growth(CLI::App& command, Options& options) {
  command
      .add_option_function<double>(
          "--max-weight-growth",
          [&](double growth) {
            if (std::isnan(growth) || growth < 1)
              reject("--max-weight-growth must be at least 1, not {}", growth);
            options.max_weight_growth = growth;
          },
          "Packed weights take at most this many times the weights' size (default: no limit)")
      ->type_name("FACTOR");
}

void add_cache(CLI::App& command, Options& options) {
  command
      .add_option(
          "--cache", options.cache,
          "Time with the weights warm in cache, or cold in memory (default: cold for an ONNX model, else warm)")
      ->type_name("MODE");
}

void add_schedules(CLI::App& command, Options& options, const char* purpose) {
  command.add_option("--schedules", options.schedules, purpose)->type_name("FILE")->allow_extra_args(false);
}

void add_target(CLI::App& command, Options& options) {
  command
      .add_option("--target", options.target,
                  "Only targets whose names have these parts, such as 'avx2, 4 threads'")
      ->type_name("TEXT");
}

void add_filters(CLI::App& command, Options& options) {
  add_workload(command, options);
  add_target(command, options);
  command.add_option("--operation", options.operation, "Only this operation, such as gemm or conv")
      ->type_name("NAME");
  command
      .add_option("--size", options.sizes,
                  "Only problems that have this value or one in this range, such as m=1..64")
      ->type_name("KEY=RANGE")
      ->allow_extra_args(false);
}

void add_library_options(CLI::App& command, Options& options) {
  add_workload(command, options);
  add_weight_growth(command, options);
  command.add_option("-o,--output", options.output, "Write the library to this folder")->type_name("DIR");
  static const std::map<std::string, GenericChoice> choices{
      {"all", GenericChoice::all}, {"workload", GenericChoice::workload}, {"none", GenericChoice::none}};
  command
      .add_option_function<std::string>(
          "--generic", [&](const std::string& name) { options.generic = choices.at(name); },
          "Which generic kernels the library gets (default: all)")
      ->check(CLI::IsMember(choices));
  command
      .add_option("--max-library-size", options.max_library_mib,
                  "Leave out winners until libtilesmith.so is this small")
      ->type_name("MIB")
      ->check(CLI::Range(0.01, 1e6));
}

void declare_tune(CLI::App& tune, Options& options) {
  add_library_options(tune, options);
  tune.get_option("WORKLOAD")->required();
  tune.add_option("--threads", options.threads, "Threads to tune for (default: the usable CPUs)")
      ->check(CLI::Range(1, max_threads));
  tune.add_option("--budget", options.budget,
                  "The whole run's time (default: 20 s a problem, up to 20 minutes)")
      ->type_name("SECONDS");
  tune.add_option("--isa", options.isa, "avx512, avx2, baseline or cuda (default: this CPU's best)")
      ->type_name("NAME");
  tune.add_option("--algorithm", options.algorithm, "Search only this algorithm")->type_name("NAME");
  add_cache(tune, options);
  tune.add_option("--memory-limit", options.memory_limit_mib,
                  "For the measuring worker (default: 3/4 of memory)")
      ->type_name("MIB")
      ->check(CLI::Range(1, 1 << 30));
  add_schedules(tune, options, "Also race these files' schedules, and start from them");
  tune.add_flag("--exhaustive", options.is_exhaustive, "Verify every candidate, and never stop early");
  CLI::Option* slurm =
      tune.add_option("--slurm", options.slurm_shards, "Tune on a Slurm cluster, in this many shards")
          ->check(CLI::Range(1, most_shards));
  tune.add_option("--sbatch", options.sbatch_options,
                  "Pass this option to sbatch, as in --sbatch=--partition=fast")
      ->type_name("OPTION")
      ->allow_extra_args(false)
      ->needs(slurm);
  tune.add_option("--shard", options.shard, "Tune only this part of the workload")
      ->type_name("I/N")
      ->excludes(slurm, "--output");
  tune.add_option("--checkpoint", options.checkpoint,
                  "List finished problems here, and skip those that are listed")
      ->type_name("FILE")
      ->excludes(slurm);
}

void declare_build(CLI::App& build, Options& options) {
  add_library_options(build, options);
  build.get_option("--output")->required();
  build.add_option("--cpu", options.cpu, "Take this CPU's winners (default: this machine's)")
      ->type_name("NAME");
  build.add_option("--gpu", options.gpu, "Take this GPU's winners (default: the only one that has any)")
      ->type_name("NAME");
  build
      .add_option_function<std::string>(
          "--arch",
          [&](const std::string& name) {
            options.architecture = name == "aarch64" ? Architecture::aarch64 : Architecture::x86_64;
          },
          "What to build for (default: x86-64)")
      ->check(CLI::IsMember({"x86-64", "aarch64"}));
  add_schedules(build, options, "Take these files' winners, and a database's only if --db names it");
}

void declare_kit(CLI::App& kit, Options& options) {
  add_workload(kit, options);
  add_weight_growth(kit, options);
  kit.get_option("WORKLOAD")->required();
  kit.add_option("--isa,--target", options.isa, "avx512_bf16, avx512, avx2, baseline, neon or cuda")
      ->type_name("NAME")
      ->required();
  kit.add_option("-o,--output", options.output, "Write the kit to this folder")->type_name("DIR")->required();
  kit.add_option("--candidates", options.candidates, "For each problem (default: 24)")
      ->check(CLI::Range(1, 1000));
  kit.add_option("--threads", options.threads, "Threads to tune for (default: that machine's usable CPUs)")
      ->check(CLI::Range(1, max_threads));
  add_cache(kit, options);
  kit.add_option("--processor", options.processor, "Go on from this CPU's or GPU's trials")->type_name("NAME");
  kit.add_option("--algorithm", options.algorithm, "Take only this algorithm")->type_name("NAME");
}

int run(int argc, char** argv) {
  Options options;
  int status = 0;
  CLI::App app(
      "Tilesmith finds the fastest correct kernel for each of your shapes, and builds them into a library.",
      "tilesmith");
  app.set_version_flag("--version", "tilesmith " TILESMITH_VERSION);
  app.add_flag_callback(
      "--prefix", [] { throw CLI::CallForVersion(Installation().prefix, 0); },
      "Print the folder in which Tilesmith is installed, for CMAKE_PREFIX_PATH");
  app.require_subcommand(0, 1);
  const auto add_command = [&](const char* name, const char* purpose,
                               int (*command)(const Options&)) -> CLI::App& {
    return *app.add_subcommand(name, purpose)->callback([&, command] { status = command(options); });
  };

  declare_tune(
      add_command("tune", "Search for each problem's fastest kernel, and record the winners", tune_command),
      options);
  declare_build(add_command("build", "Build the recorded winners into a library", build_command), options);
  declare_kit(
      add_command("kit", "Compile candidates into a kit that times them on another machine", kit_command),
      options);
  CLI::App& merge =
      add_command("merge", "Take in kits' results, schedule files and other databases", merge_command);
  merge.add_option("SOURCE", options.sources, "Results files, kits that have run, schedule files or databases")
      ->required();
  add_database(merge, options);

  CLI::App& query = add_command("query", "Print the recorded winners, or a problem's trials", query_command);
  add_filters(query, options);
  query.add_option("--algorithm", options.algorithm, "Only this algorithm's")->type_name("NAME");
  query.add_flag("--trials", options.wants_trials, "Print every trial of the problems");
  query.add_flag("--csv", options.csv, "Print CSV")
      ->excludes(query.add_flag("--json", options.json, "Print JSON"));

  CLI::App& explain =
      add_command("explain", "Say why a problem's winner won, or why it has none", explain_command);
  add_workload(explain, options);
  explain.get_option("WORKLOAD")->required();
  add_target(explain, options);

  CLI::App& report =
      add_command("report", "Write the winners and their searches as an HTML page", report_command);
  add_filters(report, options);
  report.add_option("-o,--output", options.output, "Write the page here")->type_name("FILE")->required();

  CLI::App& exporter = add_command("export", "Print the winners as a schedule file", export_command);
  add_filters(exporter, options);
  add_schedules(exporter, options, "Take these files' winners, and a database's only if --db names it");
  exporter.add_option("-o,--output", options.output, "Write it here")->type_name("FILE");

  CLI::App& verify =
      add_command("verify", "Check a built library's results and speed on this machine", verify_command);
  verify.add_option("DIR", options.library, "The library's folder")->required();
  verify.add_option("WORKLOAD", options.workloads, "Also check these problems' results");
  add_settings(verify, options);
  verify
      .add_option("--tolerance", options.tolerance_percent,
                  "How much slower than when it was tuned a kernel may be (default: 20)")
      ->type_name("PERCENT")
      ->check(CLI::Range(0.0, 100.0));

  CLI::App& bench =
      add_command("bench", "Check and time problems, or an ONNX model, through a built library", bench_command);
  add_workload(bench, options);
  bench.get_option("WORKLOAD")->required();
  bench.add_option("--library", options.library, "The library's folder (default: one built from the database)")
      ->type_name("DIR")
      ->excludes("--db");
  bench.add_option("--threads", options.threads, "Threads to run on (default: the usable CPUs)")
      ->check(CLI::Range(1, max_threads));
  bench.add_flag("--json", options.json, "Print JSON");

  CLI::App& import =
      add_command("import", "Print a darknet or ONNX model's layers as a workload", import_command);
  import.add_option("MODEL", options.workloads, ".cfg or .onnx files")->required();
  add_settings(import, options);

  CLI::App& record =
      add_command("record", "Run the command after --, and write its BLAS calls as a workload", record_command);
  record.add_option("-o,--output", options.output, "Write the workload here")->type_name("FILE")->required();
  record.add_flag("--darknet", options.takes_darknet, "Take darknet's calls too");
  record.footer("Example: tilesmith record -o calls.txt -- python3 train.py");
  // The parser would take a command's arguments apart.
  if (argc > 1 && std::string_view(argv[1]) == "record") {
    char** dashes = std::find(argv, argv + argc, std::string_view("--"));
    options.command.assign(std::min(dashes + 1, argv + argc), argv + argc);
    argc = static_cast<int>(dashes - argv);
    record.allow_extras(options.command.empty());
  }

  // A step of Tilesmith's own build, hidden from the help.
  add_command("compile-generic", "", [](const Options&) {
    const Installation installation;
    std::cout << fmt::format("Compiled {} generic kernel(s).\n",
                             update_generic_objects(Catalogue(installation).kernels(), installation));
    return 0;
  }).group("");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : exit_bad_input;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return exit_bad_input;
  }
  if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  return exit_status_of([&] { return run(argc, argv); });
}
