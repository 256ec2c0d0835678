#pragma once

#include "tuner/library/kernel_spec.h"
#include "tuner/measure/contest.h"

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
  // Compiles on every core. A failure is noted in the entrant's trial.
  [[nodiscard]] std::vector<Entrant> enter(const std::vector<KernelSpec>& kernels) const;

 private:
  Installation installation_;
  TemporaryFolder folder_;
};

// Fills the installation's folder of generic objects. Another architecture's are compiled when they are needed.
void compile_generic_kernels(const Installation& installation);

}  // namespace tilesmith
