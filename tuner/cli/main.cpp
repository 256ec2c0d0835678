#include <CLI/CLI.hpp>
#include <cmath>
#include <iostream>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "tuner/cli/commands.h"
#include "tuner/library/compiler.h"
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
  command.add_option("--dim", options.dimensions, "Set a model's symbolic size")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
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
          fmt::format("Time with the weights warm in cache, or cold in memory (default: {})", options.cache))
      ->type_name("MODE");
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
}

int run(int argc, char** argv) {
  Options options;
  int status = 0;
  CLI::App app(
      "Tilesmith finds the fastest correct kernel for each of your shapes, and builds them into a library.",
      "tilesmith");
  app.set_version_flag("--version", "tilesmith " TILESMITH_VERSION);
  app.require_subcommand(0, 1);
  const auto add_command = [&](const char* name, const char* purpose,
                               int (*command)(const Options&)) -> CLI::App& {
    return *app.add_subcommand(name, purpose)->callback([&, command] { status = command(options); });
  };

  CLI::App& tune =
      add_command("tune", "Search for each problem's fastest kernel, and record the winners", tune_command);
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

  CLI::App& build = add_command("build", "Build the recorded winners into a library", build_command);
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

  CLI::App& kit =
      add_command("kit", "Compile candidates into a kit that times them on another machine", kit_command);
  add_workload(kit, options);
  add_weight_growth(kit, options);
  kit.get_option("WORKLOAD")->required();
  kit.add_option("--isa,--target", options.isa, "avx512, avx2, baseline, neon or cuda")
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

  CLI::App& merge = add_command("merge", "Take in kits' results and other databases", merge_command);
  merge.add_option("SOURCE", options.sources, "Results files, kits that have run, or databases")->required();
  add_database(merge, options);

  CLI::App& query = add_command("query", "Print the recorded winners", query_command);
  query.add_option("PROBLEM", options.problem, "Only this problem's winners, or this workload file's");
  add_database(query, options);
  query.add_flag("--json", options.json, "Print JSON");

  CLI::App& bench = add_command("bench", "Check and time problems through a built library", bench_command);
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
    return compile_generic_kernels(Installation()), 0;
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
