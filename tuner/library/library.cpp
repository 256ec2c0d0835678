#include "tuner/library/library.h"

#include <algorithm>
#include <map>
#include <sstream>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "tuner/library/contents.h"
#include "tuner/system/parallel.h"
#include "tuner/system/process.h"

namespace tilesmith {
namespace {

std::string table_source(const std::vector<LibraryEntry>& entries) {
  std::string declarations;
  std::string rows;
  std::map<std::pair<Isa, std::string>, size_t> layouts;
  for (const auto& [serves, kernel, winner] : entries) {
    // A generic kernel's depends on what its pattern fixes.
    const size_t layout =
        kernel.is_generic()
            ? 0
            : layouts
                  .try_emplace({serves.isa, weight_layout(serves.pattern.high, kernel.schedule).name},
                               layouts.size() + 1)
                  .first->second;
    const std::string symbol = kernel.symbol();
    const std::string description = fmt::format("{} {} {}", kernel.is_generic() ? "generic" : "tuned",
                                                to_text(serves.isa), to_text(kernel.schedule));
    declarations += fmt::format("extern \"C\" KernelFunction {0}_sizes, {0}_pack, {0}_run;\n", symbol);
    rows += fmt::format("{{{{{{{{{}}}, {{{}}}}}, Accuracy({}), Isa({}), {}}}, ",
                        fmt::join(serves.pattern.low, ","), fmt::join(serves.pattern.high, ","),
                        static_cast<int>(serves.accuracy), static_cast<int>(serves.isa), serves.threads);
    rows += fmt::format("{{{0}_sizes, {0}_pack, {0}_run}}, {1:?}, {2}}},\n", symbol, description, layout);
  }
  const auto tuned =
      std::ranges::count_if(entries, [](const LibraryEntry& entry) { return entry.winner.has_value(); });
  const auto exact = std::ranges::count_if(
      entries, [](const LibraryEntry& entry) { return entry.winner && !has_range(entry.winner->problem); });
  return fmt::format(R"(#include "runtime/kernel.h"
namespace tilesmith {{
{0}
constexpr KernelEntry entries[] = {{
{1}}};
constinit const KernelTable library_kernels{{std::span(entries).first({3}), std::span(entries).subspan({2}),
                                            std::span(entries).first({2}).subspan({3})}};
}}
)",
                     declarations, rows, tuned, exact);
}

std::vector<std::string> kernel_objects(const std::vector<LibraryEntry>& entries, const Compiler& compiler) {
  std::map<std::string, const KernelSpec*> by_symbol;
  for (const LibraryEntry& entry : entries) by_symbol[entry.kernel.symbol()] = &entry.kernel;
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

// Each has all the kernels, so that it is one file to preload, and leaves a program's own libtilesmith alone.
void write_dropin(Architecture architecture, const Installation& installation, const std::string& name,
                  const fs::path& whole, const fs::path& folder) {
  link_shared(
      architecture,
      {whole, "-Wl,--whole-archive", built_for(architecture, installation).data / (name + ".a"),
       "-Wl,--no-whole-archive", "-Xlinker", "--version-script=" + (installation.data / "dropin.map").string()},
      folder / (name + ".so"));
}

}  // namespace

void write_kernels(const std::vector<LibraryEntry>& entries, const Compiler& compiler, const fs::path& object) {
  const Architecture architecture = architecture_of(entries[0].serves.isa);
  const TemporaryFolder work;
  const fs::path source = work.path() / "table.cpp";
  const fs::path table = work.path() / "table.o";
  write_file(source, table_source(entries));
  run_tool({tool(architecture, "c++"), "-std=c++20", "-O1", "-fPIC", "-I",
            compiler.installation().data / "include", "-c", source, "-o", table});
  std::vector<std::string> inputs = kernel_objects(entries, compiler);
  inputs.push_back(table);
  link_relocatable(architecture, inputs, object);
}

void write_library(const std::vector<LibraryEntry>& entries, const Compiler& compiler, const fs::path& folder) {
  check_output_folder(folder);
  const Architecture architecture = architecture_of(entries[0].serves.isa);
  const fs::path runtime = built_for(architecture, compiler.installation()).data;
  const TemporaryFolder work;
  const fs::path kernels = work.path() / "kernels.o";
  const fs::path object = work.path() / "whole.o";
  write_kernels(entries, compiler, kernels);
  link_relocatable(
      architecture,
      {kernels, "--whole-archive", runtime / "libtilesmith_core.a", runtime / "libtilesmith_api.a"}, object);

  fs::create_directories(folder);
  const TemporaryFolder staged(folder);
  fs::copy(compiler.installation().data / "package", staged.path(), fs::copy_options::recursive);
  const fs::path lib = staged.path() / "lib";
  const std::array<std::string, 2> dropins{"libtilesmith_blas", "libtilesmith_darknet"};
  parallel_for(dropins.size() + 1, Compiler::jobs(), [&](size_t i) {
    i == 0 ? write_api(architecture, object, lib)
           : write_dropin(architecture, compiler.installation(), dropins[i - 1], object, lib);
  });
  write_contents(entries, staged.path());
  move_files(staged.path(), folder);
}

void write_generic_library(const Selection& selection, const Compiler& compiler, const fs::path& folder) {
  std::ostringstream unread;
  write_library(select_kernels(selection, {}, generic_kernels(compiler.installation()), unread), compiler,
                folder);
}

}  // namespace tilesmith
