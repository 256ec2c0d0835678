// `tilesmith verify`: whether a built library is right on this machine, and as fast as it was tuned to be.
#pragma once

#include <ostream>

#include "tuner/compile/compiler.h"
#include "tuner/library/contents.h"

namespace tilesmith {

struct AuditOrder {
  fs::path library;  // libtilesmith.so.
  std::vector<TunedRow> tuned;
  Workload workload;     // Checked as well. Without one, a few untuned problems are.
  double tolerance = 0;  // The part of its recorded gain that a kernel may lose.
};

// Prints a line for each problem, and then throws if any failed.
void audit(const AuditOrder& order, const Compiler& compiler, std::ostream& out, std::ostream& progress);

}  // namespace tilesmith
