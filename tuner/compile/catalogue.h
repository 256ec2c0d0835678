// The generic kernels, and the selectors that choose among them. schedules/ has both as text.
#pragma once

#include <list>

#include "tuner/compile/kernel_spec.h"
#include "tuner/measure/trial.h"

namespace tilesmith {

class Catalogue {
 public:
  // It has the kernels that it `admits`.
  explicit Catalogue(
      const Installation& installation,
      const std::function<bool(const KernelSpec&)>& admits = [](const KernelSpec&) { return true; });
  Catalogue(const Catalogue&) = delete;
  Catalogue& operator=(const Catalogue&) = delete;

  // From the best instruction set down.
  [[nodiscard]] const std::vector<KernelSpec>& kernels() const { return kernels_; }
  // They know kernels by their places in kernels().
  [[nodiscard]] const std::vector<Selector>& selectors() const { return selectors_; }

  // As dispatch chooses it. Throws if there is none.
  [[nodiscard]] const KernelSpec& kernel_for(const Problem& problem, Isa isa) const;
  // The generic or tuned kernel that a trial stands for.
  [[nodiscard]] KernelSpec kernel_of(const Problem& problem, const Target& target, const Trial& trial) const;

 private:
  std::vector<KernelSpec> kernels_;
  std::vector<KernelEntry> entries_;  // One for each kernel.
  // What the selectors point to.
  std::list<std::vector<Selector::Input>> inputs_;
  std::list<std::vector<Selector::Output>> outputs_;
  std::vector<Selector> selectors_;
};

}  // namespace tilesmith
