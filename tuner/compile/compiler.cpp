#include "tuner/compile/compiler.h"

#include <fmt/format.h>

#include <set>

#include "generators/source_hashes.h"
#include "runtime/cpu.h"
#include "runtime/problem/text.h"
#include "tuner/compile/architecture.h"
#include "tuner/import/text_file.h"
#include "tuner/measure/failure.h"
#include "tuner/system/parallel.h"
#include "tuner/system/process.h"

namespace tilesmith {
namespace {

constexpr int64_t compile_bytes = int64_t{1} << 30;

fs::path installed_object(const Installation& installation, const KernelSpec& kernel) {
  return installation.generic_objects() / (kernel.symbol() + ".o");
}

std::vector<std::string> command_for(const KernelSpec& kernel, const Installation& installation) {
  return {installation.compile_worker,
          kernel.is_generic() ? "--pattern" : "--problem",
          kernel.problems,
          "--schedule",
          to_text(kernel.schedule),
          "--isa",
          std::string(to_text(kernel.serves.isa)),
          "--symbol",
          kernel.symbol()};
}

// A worker that is killed leaves no half of an object under the real name.
fs::path unfinished(const fs::path& file) { return file.string() + ".part"; }

fs::path hash_file(fs::path object) { return object.replace_extension(".hash"); }

std::string hash_beside(const fs::path& object) { return read_lines(hash_file(object)).at(0); }

}  // namespace

size_t Compiler::jobs() {
  return std::clamp<int64_t>(default_memory_limit() / compile_bytes, 1, host_threads());
}

fs::path Compiler::object_file(const KernelSpec& kernel) const {
  return folder_.path() / (kernel.symbol() + ".o");
}

Process Compiler::start(const KernelSpec& kernel, const fs::path& object) const {
  std::vector<std::string> command = command_for(kernel, installation_);
  command.insert(command.end(), {"--object", unfinished(object), "--hash", unfinished(hash_file(object))});
  return Process(command, compile_bytes);
}

void Compiler::compile(const KernelSpec& kernel, const fs::path& object) const {
  finish(kernel, object, start(kernel, object).wait(deadline_in(compile_seconds)));
}

void Compiler::finish(const KernelSpec& kernel, const fs::path& object, const Exit& exit) {
  if (exit.succeeded) {
    for (const fs::path& file : {object, hash_file(object)}) fs::rename(unfinished(file), file);
    return;
  }
  // A full disk is no fault of the schedule, and must not be recorded as one.
  if (fs::space(object.parent_path()).available < (1 << 20)) {
    throw std::runtime_error(fmt::format("the disk that holds {} is full", object.parent_path().string()));
  }
  throw KernelFailure(exit.outside_cause != nullptr ? exit.outside_cause : "compile_failed",
                      fmt::format("cannot compile '{}' for '{}': {}", to_text(kernel.schedule), kernel.problems,
                                  exit.description));
}

fs::path Compiler::object(const KernelSpec& kernel) const {
  if (fs::path installed = installed_object(installation_, kernel); fs::exists(installed)) return installed;
  fs::path path = object_file(kernel);
  if (!fs::exists(path)) compile(kernel, path);
  return path;
}

Loadable Compiler::loadable(const KernelSpec& kernel) const {
  const fs::path path = folder_.path() / (kernel.symbol() + ".so");
  if (!fs::exists(path)) {
    // Without padding to pages, since a kit holds hundreds of these.
    run_tool({tool(architecture_of(kernel.serves.isa), "ld"), "-shared", "-s", "-z", "noexecstack", "-z",
              "norelro", "-z", "noseparate-code", object(kernel), "-o", path});
  }
  return {path, kernel.symbol(), kernel.algorithm().accuracy == Accuracy::strict};
}

Entrant Compiler::enter(const KernelSpec& kernel, const std::function<void()>& first) const {
  Entrant entrant{{new_trial(kernel, "")}};
  attempt(entrant.result, [&] {
    first();
    entrant.loadable = loadable(kernel);
    entrant.result.trial.code_hash = hash_beside(object(kernel));
  });
  return entrant;
}

std::vector<Entrant> Compiler::enter(const std::vector<KernelSpec>& kernels) const {
  std::vector<Entrant> entrants(kernels.size());
  parallel_for(kernels.size(), jobs(), [&](size_t i) { entrants[i] = enter(kernels[i], [] {}); });
  return entrants;
}

std::string loops_of(const KernelSpec& kernel, const Installation& installation) {
  return run_tool(command_for(kernel, installation));
}

std::string code_hash_of(const KernelSpec& kernel, const Installation& installation) {
  std::vector<std::string> command = command_for(kernel, installation);
  command.insert(command.end(), {"--hash", "/dev/stdout"});
  Process worker(command, compile_bytes);
  const Deadline deadline = deadline_in(compile_seconds);
  const std::string hash = worker.read_line(deadline).value_or("");
  return worker.wait(deadline).succeeded ? hash : "";
}

Trial new_trial(const KernelSpec& kernel, const std::string& code_hash) {
  return {kernel.schedule, kernel.is_generic(), generators_version, halide_version, code_hash};
}

size_t update_generic_objects(std::vector<KernelSpec> kernels, const Installation& installation) {
  std::erase_if(kernels, [](const KernelSpec& kernel) {
    return architecture_of(kernel.serves.isa) != Architecture::x86_64;
  });
  std::set<std::string> symbols;
  for (const KernelSpec& kernel : kernels) symbols.insert(kernel.symbol());
  fs::create_directories(installation.generic_objects());
  for (const fs::path& file :
       std::vector<fs::path>(fs::directory_iterator(installation.generic_objects()), {})) {
    if (!symbols.contains(file.stem())) fs::remove(file);
  }

  const Compiler compiler(installation);
  std::atomic<size_t> compiled = 0;
  parallel_for(kernels.size(), Compiler::jobs(), [&](size_t i) {
    const fs::path object = installed_object(installation, kernels[i]);
    const bool is_current = fs::exists(object) && fs::exists(hash_file(object)) &&
                            hash_beside(object) == code_hash_of(kernels[i], installation);
    if (is_current) return;
    fs::remove(hash_file(object));
    compiler.compile(kernels[i], object);
    ++compiled;
  });
  return compiled;
}

}  // namespace tilesmith
