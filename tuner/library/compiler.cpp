#include "tuner/library/compiler.h"

#include <fmt/format.h>

#include "runtime/cpu.h"
#include "runtime/problem/text.h"
#include "tuner/library/architecture.h"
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
fs::path unfinished(const fs::path& object) { return object.string() + ".part"; }

}  // namespace

size_t Compiler::jobs() {
  return std::clamp<int64_t>(default_memory_limit() / compile_bytes, 1, host_threads());
}

fs::path Compiler::object_file(const KernelSpec& kernel) const {
  return folder_.path() / (kernel.symbol() + ".o");
}

Process Compiler::start(const KernelSpec& kernel, const fs::path& object) const {
  std::vector<std::string> command = command_for(kernel, installation_);
  command.insert(command.end(), {"--object", unfinished(object)});
  return Process(command, compile_bytes);
}

void Compiler::compile(const KernelSpec& kernel, const fs::path& object) const {
  finish(kernel, object, start(kernel, object).wait(deadline_in(compile_seconds)));
}

void Compiler::finish(const KernelSpec& kernel, const fs::path& object, const Exit& exit) {
  if (exit.succeeded) {
    fs::rename(unfinished(object), object);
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
  Entrant entrant{{new_trial(kernel.algorithm(), kernel.schedule, kernel.is_generic())}};
  attempt(entrant.result, [&] {
    first();
    entrant.loadable = loadable(kernel);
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

void compile_generic_kernels(const Installation& installation) {
  std::vector<KernelSpec> kernels = generic_kernels(installation);
  std::erase_if(kernels, [](const KernelSpec& kernel) {
    return architecture_of(kernel.serves.isa) != Architecture::x86_64;
  });
  const Compiler compiler(installation);
  fs::remove_all(installation.generic_objects());
  fs::create_directories(installation.generic_objects());
  parallel_for(kernels.size(), Compiler::jobs(),
               [&](size_t i) { compiler.compile(kernels[i], installed_object(installation, kernels[i])); });
}

}  // namespace tilesmith
