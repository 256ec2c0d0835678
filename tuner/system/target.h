#pragma once

#include <string>

#include "generators/algorithm.h"

namespace tilesmith {

// What a winner is the winner on.
struct Target {
  std::string cpu;
  Isa isa = Isa::baseline;
  int threads = 1;

  [[nodiscard]] std::string name() const;
};

std::string host_cpu();
Machine host_machine(const Target& target);
int64_t host_memory_bytes();

}  // namespace tilesmith
