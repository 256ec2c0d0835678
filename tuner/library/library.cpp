#include "tuner/library/library.h"

#include <algorithm>
#include <map>
#include <sstream>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "tuner/library/contents.h"
#include "tuner/library/table_source.h"
#include "tuner/system/parallel.h"
#include "tuner/system/process.h"

namespace tilesmith {
namespace {

std::vector<std::string> kernel_objects(const LibraryKernels& all, const Compiler& compiler) {
  std::map<std::string, const KernelSpec*> by_symbol;
  for (const LibraryEntry& entry : all.tuned) by_symbol[entry.kernel.symbol()] = &entry.kernel;
  for (const KernelSpec& kernel : all.generic.kernels()) by_symbol[kernel.symbol()] = &kernel;
  const std::vector<std::pair<std::string, const KernelSpec*>> kernels(by_symbol.begin(), by_symbol.end());
  std::vector<std::string> objects(kernels.size());
  parallel_for(kernels.size(), Compiler::jobs(),
               [&](size_t i) { objects[i] = compiler.object(*kernels[i].second); });
  return objects;
}

void link_relocatable(Architecture architecture, const std::vector<std::string>& inputs,
                      const fs::path& object) {
  std::vector<std::string> link{tool(architecture, "ld"),   "-r", "-z",  "noexecstack",
                                "--force-group-allocation", "-o", object};
  link.insert(link.end(), inputs.begin(), inputs.end());
  run_tool(link);
}

// A context's threads may outlive a dlclose(), so the library must too.
void link_shared(Architecture architecture, const std::vector<std::string>& inputs, const fs::path& library) {
  std::vector<std::string> link{tool(architecture, "c++"),
                                "-shared",
                                "-pthread",
                                "-o",
                                library,
                                "-Wl,-z,defs,-z,nodelete,-soname," + library.filename().string()};
  link.insert(link.end(), inputs.begin(), inputs.end());
  run_tool(link);
}

// Only the API is global, so that an application's own Halide or fmt meets no second copy.
void write_api(Architecture architecture, const fs::path& whole, const fs::path& folder) {
  const fs::path object = whole.parent_path() / "tilesmith.o";
  run_tool({tool(architecture, "objcopy"), "--wildcard", "--keep-global-symbol=ts_*", whole, object});
  run_tool({tool(architecture, "ar"), "rcsD", folder / "libtilesmith.a", object});
  link_shared(architecture, {object}, folder / "libtilesmith.so");
}

// Each has all the kernels, so that it is one file to load, and leaves a program's own libtilesmith alone.
void write_dropin(Architecture architecture, const Installation& installation, const std::string& name,
                  const fs::path& whole, const fs::path& folder) {
  link_shared(
      architecture,
      {whole, "-Wl,--whole-archive", built_for(architecture, installation).data / (name + ".a"),
       "-Wl,--no-whole-archive", "-Xlinker", "--version-script=" + (installation.data / "dropin.map").string()},
      folder / (name + ".so"));
}

}  // namespace

void write_kernels(const LibraryKernels& kernels, const Compiler& compiler, const fs::path& object) {
  const Architecture architecture = kernels.architecture;
  const TemporaryFolder work;
  const fs::path source = work.path() / "table.cpp";
  const fs::path table = work.path() / "table.o";
  write_file(source, table_source(kernels));
  run_tool({tool(architecture, "c++"), "-std=c++20", "-O1", "-fPIC", "-I",
            compiler.installation().data / "include", "-c", source, "-o", table});
  std::vector<std::string> inputs = kernel_objects(kernels, compiler);
  inputs.push_back(table);
  link_relocatable(architecture, inputs, object);
}

void write_library(const LibraryKernels& kernels, const Compiler& compiler, const fs::path& folder,
                   std::string_view only) {
  check_output_folder(folder);
  const Architecture architecture = kernels.architecture;
  const fs::path runtime = built_for(architecture, compiler.installation()).data;
  const TemporaryFolder work;
  const fs::path linked = work.path() / "kernels.o";
  const fs::path object = work.path() / "whole.o";
  write_kernels(kernels, compiler, linked);
  link_relocatable(architecture,
                   {linked, "--whole-archive", runtime / "libtilesmith_core.a", runtime / "libtilesmith_api.a"},
                   object);

  fs::create_directories(folder);
  const TemporaryFolder staged(folder);
  fs::copy(compiler.installation().data / "package", staged.path(), fs::copy_options::recursive);
  const fs::path lib = staged.path() / "lib";
  std::vector<std::string_view> names{api_library, "libtilesmith_blas", "libtilesmith_darknet"};
  // The provider cannot hand a layer back once it meets a size that has no kernel.
  if (kernels.serves_any_problem) names.push_back(provider_library);
  if (!only.empty()) names = {only};
  parallel_for(names.size(), Compiler::jobs(), [&](size_t i) {
    names[i] == api_library
        ? write_api(architecture, object, lib)
        : write_dropin(architecture, compiler.installation(), std::string(names[i]), object, lib);
  });
  write_contents(kernels.tuned, staged.path());
  move_files(staged.path(), folder);
  if (!kernels.serves_any_problem) fs::remove(folder / fmt::format("lib/{}.so", provider_library));
}

void write_generic_library(const Selection& selection, const Compiler& compiler, const fs::path& folder,
                           std::string_view only) {
  std::ostringstream unread;
  write_library(select_kernels(selection, {}, Catalogue(compiler.installation()), unread), compiler, folder,
                only);
}

}  // namespace tilesmith
