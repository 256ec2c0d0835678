#pragma once

#include <string>

#include "generators/ops/algorithm.h"

namespace tilesmith {

// What a winner is the winner on.
struct Target {
  std::string processor;  // A CPU's or a GPU's model.
  Isa isa = Isa::baseline;
  int threads = 1;

  [[nodiscard]] std::string name() const;
  auto operator<=>(const Target&) const = default;
};

std::string host_cpu();

// What to tune for by default: the runtime's count, held to the CPUs that this process may use.
int host_threads();
// Throws where there is no GPU.
Target gpu_target();
inline Target target_for(const Key& key, const Target& cpu) { return is_on_gpu(key) ? gpu_target() : cpu; }
// Whether this machine has its processor and its instructions.
bool is_here(const Target& target);
// Its instruction set, and if it is here, the extensions that the CPU has.
Isa features_of(const Target& target);
// Whether it is here, with a CPU for each thread.
bool can_time_here(const Target& target);
Machine host_machine(const Target& target);
// For a measuring worker.
int64_t default_memory_limit();

}  // namespace tilesmith
