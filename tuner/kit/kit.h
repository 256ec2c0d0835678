// Tuning for a machine that has no Halide.
#pragma once

#include <ostream>

#include "tuner/compile/compiler.h"
#include "tuner/database/database.h"
#include "tuner/search/space.h"
#include "tuner/workload/workload.h"

namespace tilesmith {

struct KitOrder {
  Workload workload;
  Isa isa = Isa::baseline;
  std::optional<int> threads;
  std::optional<std::string> processor;
  size_t candidates = 0;  // For each problem.
  SearchLimits limits;
  Cache cache = default_cache;
};

// Goes on from the trials in `history`, if it has the one target that the order describes.
void write_kit(const KitOrder& order, const Database* history, const Compiler& compiler, const fs::path& folder,
               std::ostream& log);

}  // namespace tilesmith
