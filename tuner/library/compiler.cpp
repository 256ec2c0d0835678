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

constexpr int max_jobs = 8;
constexpr double compile_seconds = 120;
constexpr int64_t compile_bytes = int64_t{1} << 30;

fs::path installed_object(const Installation& installation, const KernelSpec& kernel) {
  return installation.generic_objects() / (kernel.symbol() + ".o");
}

}  // namespace

size_t Compiler::jobs() { return std::min(usable_cpus(), max_jobs); }

void Compiler::compile(const KernelSpec& kernel, const fs::path& object) const {
  const Exit exit =
      run_command({installation_.compile_worker, kernel.is_generic() ? "--pattern" : "--problem",
                   kernel.problems, "--schedule", to_text(kernel.schedule), "--isa",
                   std::string(to_text(kernel.serves.isa)), "--symbol", kernel.symbol(), "--object", object},
                  compile_seconds, compile_bytes);
  if (exit.succeeded) return;
  fs::remove(object);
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
  fs::path path = folder_.path() / (kernel.symbol() + ".o");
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

std::vector<Entrant> Compiler::enter(const std::vector<KernelSpec>& kernels) const {
  std::vector<Entrant> entrants(kernels.size());
  parallel_for(kernels.size(), jobs(), [&](size_t i) {
    const KernelSpec& kernel = kernels[i];
    entrants[i].result = {
        {kernel.schedule, kernel.is_generic(), kernel.algorithm().version, std::string(halide_version())}};
    attempt(entrants[i].result, [&] { entrants[i].loadable = loadable(kernel); });
  });
  return entrants;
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
