// Compiles and runs a generator in the test's own process.
#pragma once

#include <gmock/gmock.h>

#include <sstream>

#include "generators/halide/lowering.h"
#include "generators/loops/kernel_builder.h"
#include "runtime/cpu.h"
#include "tuner/measure/testbed.h"
#include "tuner/system/files.h"
#include "tuner/system/process.h"

namespace tilesmith {

class SmallKernel {
 public:
  SmallKernel(const Pattern& pattern, Isa isa, const std::function<void(KernelBuilder&)>& generate) {
    KernelBuilder builder(pattern, isa);
    generate(builder);
    const Halide::Module module = lowered(builder.finish(), "kernel");
    module.compile(
        {{Halide::OutputFileType::object, file("k.o")}, {Halide::OutputFileType::assembly, file("k.s")}});
    std::ostringstream text;
    for (const auto& function : module.functions()) text << function.body;
    statement = text.str();
    assembly = read_file(file("k.s"));
  }

  [[nodiscard]] Kernel load() const {
    run_tool({"ld", "-shared", "-z", "noexecstack", file("k.o"), "-o", file("k.so")});
    return load_kernel({file("k.so"), "kernel"});
  }

  std::string statement, assembly;

 private:
  [[nodiscard]] std::string file(const char* name) const { return folder_.path() / name; }

  TemporaryFolder folder_;
};

}  // namespace tilesmith
