#pragma once

#include "tuner/library/kernel_spec.h"
#include "tuner/measure/loadable.h"

namespace tilesmith {

// Runs compile workers, and keeps their objects while it lives. Threads may compile different kernels at once.
class Compiler {
 public:
  explicit Compiler(Installation installation) : installation_(std::move(installation)) {}

  [[nodiscard]] const Installation& installation() const { return installation_; }
  // How many workers to run at once.
  [[nodiscard]] static size_t jobs();

  // Throws KernelFailure if the worker fails.
  void compile(const KernelSpec& kernel, const fs::path& object) const;
  // Compiles the kernel if it is neither installed nor compiled yet.
  [[nodiscard]] fs::path object(const KernelSpec& kernel) const;
  [[nodiscard]] Loadable loadable(const KernelSpec& kernel) const;

 private:
  Installation installation_;
  TemporaryFolder folder_;
};

// Fills the installation's folder of generic objects.
void compile_generic_kernels(const Installation& installation);

}  // namespace tilesmith
