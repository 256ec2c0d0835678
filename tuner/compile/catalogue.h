// The generic kernels, and the selectors that choose among them. schedules/ has both as text.
#pragma once

#include <memory>

#include "tuner/compile/kernel_spec.h"
#include "tuner/measure/trial.h"

namespace tilesmith {

class Catalogue {
 public:
  explicit Catalogue(const Installation& installation);

  // With only the kernels that it `admits`.
  [[nodiscard]] Catalogue filtered(const std::function<bool(const KernelSpec&)>& admits) const;

  // From the best instruction set down.
  [[nodiscard]] const std::vector<KernelSpec>& kernels() const { return kernels_; }
  // They know kernels by their places in kernels().
  [[nodiscard]] const std::vector<Selector>& selectors() const { return selectors_; }

  // As dispatch chooses it. Throws if there is none.
  [[nodiscard]] const KernelSpec& kernel_for(const Problem& problem, Isa isa) const;
  // The generic or tuned kernel that a trial stands for.
  [[nodiscard]] KernelSpec kernel_of(const Problem& problem, const Target& target, const Trial& trial) const;

 private:
  // What a selector points to.
  struct Network {
    std::vector<Selector::Input> inputs;
    std::vector<Selector::Output> outputs;
  };

  Catalogue() = default;
  void add(KernelSpec kernel);
  void add(Selector selector, Network network);

  std::vector<KernelSpec> kernels_;
  std::vector<KernelEntry> entries_;  // One for each kernel.
  std::vector<std::shared_ptr<const Network>> networks_;
  std::vector<Selector> selectors_;
};

}  // namespace tilesmith
