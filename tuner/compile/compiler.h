#pragma once

#include "tuner/compile/catalogue.h"
#include "tuner/measure/contest.h"

namespace tilesmith {

inline constexpr double compile_seconds = 120;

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
  friend class CompileQueue;

  [[nodiscard]] fs::path object_file(const KernelSpec& kernel) const;
  [[nodiscard]] Process start(const KernelSpec& kernel, const fs::path& object) const;
  static void finish(const KernelSpec& kernel, const fs::path& object, const Exit& exit);
  [[nodiscard]] Entrant enter(const KernelSpec& kernel, const std::function<void()>& first) const;

  Installation installation_;
  TemporaryFolder folder_;
};

// Its loop nest, as text.
std::string loops_of(const KernelSpec& kernel, const Installation& installation);

// Of the code that this build generates for it, without compiling it. Empty if it generates none.
std::string code_hash_of(const KernelSpec& kernel, const Installation& installation);

// As this build compiles it.
Trial new_trial(const KernelSpec& kernel, const std::string& code_hash);

// Makes the installation's folder of generic objects hold just these, by compiling those whose code has
// changed. Returns their count. Another architecture's are compiled when they are needed.
size_t update_generic_objects(std::vector<KernelSpec> kernels, const Installation& installation);

}  // namespace tilesmith
