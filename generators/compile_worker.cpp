// tilesmith-compile: writes one kernel's object file. Halide numbers its names from process-wide counters, so a
// fresh process for each kernel makes the code that ships the same as the code that was timed.
#include <CLI/CLI.hpp>
#include <fstream>
#include <iostream>

#include "generators/halide/lowering.h"
#include "generators/halide/outline.h"
#include "generators/loops/kernel_builder.h"
#include "generators/ops/algorithm.h"
#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/problem/range.h"
#include "runtime/problem/text.h"

using namespace tilesmith;

int main(int argc, char** argv) try {
  std::string problem;
  std::string pattern;
  std::string schedule_text;
  std::string isa;
  std::string symbol = "kernel";
  std::string object;
  std::string hash;
  std::string statement;
  std::string assembly;
  bool is_for_opencl = false;
  CLI::App app("Compiles one kernel. The tilesmith program runs this.");
  app.add_option("--problem", problem, "The problem, for a tuned kernel");
  app.add_option("--pattern", pattern, "The problems, for a generic kernel");
  app.add_option("--schedule", schedule_text)->required();
  app.add_option("--isa", isa)->required();
  app.add_option("--symbol", symbol, "The prefix of the functions' names");
  app.add_option("--object", object, "Where to write it. Without this or --hash, print its loops");
  app.add_option("--hash", hash, "Where to write a hash of its code");
  app.add_option("--statement", statement, "Also write Halide's lowered statement here");
  app.add_option("--assembly", assembly, "Also write assembly here");
  app.add_flag("--opencl", is_for_opencl, "Write GPU code as OpenCL, for the tests' stand-in driver");
  CLI11_PARSE(app, argc, argv);

  const Schedule schedule = parse_line(schedule_text);
  KernelBuilder kernel(
      problem.empty() ? parse_kernel_pattern(parse_line(pattern)) : pattern_of(parse_problem(problem)),
      parse_isa(isa), is_for_opencl ? GpuLanguage::opencl : GpuLanguage::ptx);
  const Algorithm* algorithm = find_algorithm(kernel.pattern().low, schedule.word);
  if (algorithm == nullptr) reject("the operation has no algorithm {:?}", schedule.word);
  algorithm->generate(kernel, schedule);
  const Program& program = kernel.finish();
  if (!hash.empty() && !(std::ofstream(hash) << hash_of(program) << '\n' << std::flush))
    reject("cannot write {}", hash);
  if (!hash.empty() && object.empty()) return 0;
  const Halide::Module module = lowered(program, symbol);
  if (object.empty()) {
    std::cout << outline_of(module, symbol + "_run");
    return 0;
  }

  std::map<Halide::OutputFileType, std::string> outputs{{Halide::OutputFileType::object, object}};
  if (!statement.empty()) outputs[Halide::OutputFileType::stmt] = statement;
  if (!assembly.empty()) outputs[Halide::OutputFileType::assembly] = assembly;
  compile_portably(module, outputs);
  return 0;
} catch (const Halide::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
