// Which kernels go into a library.
#pragma once

#include <ostream>

#include "tuner/compile/architecture.h"
#include "tuner/compile/catalogue.h"
#include "tuner/database/records.h"
#include "tuner/workload/workload.h"

namespace tilesmith {

enum class GenericChoice : uint8_t { all, workload, none };

// A tuned row of the dispatch table. If the generic kernel won, the row names that kernel.
struct LibraryEntry {
  Winner winner;
  KernelSpec kernel;
};

struct LibraryKernels {
  std::vector<LibraryEntry> tuned;  // In dispatch's order.
  size_t exact_rows;                // The first of those, which have no range.
  Catalogue generic;
  Architecture architecture;
  bool serves_any_problem;
};

struct Selection {
  Workload workload;  // Empty: every problem that has a winner.
  Architecture architecture = Architecture::x86_64;
  // Whose winners to take. Unless named: this machine's, or for another architecture or a GPU, the only one
  // with winners.
  std::optional<std::string> cpu;
  std::optional<std::string> gpu;
  GenericChoice generic = GenericChoice::all;
  double most_weight_growth = std::numeric_limits<double>::infinity();
};

// Those for the workload, the architecture and the processors. It says on `log` which it leaves out, and why.
std::vector<Winner> selected_winners(const Selection& selection, std::vector<Winner> winners,
                                     std::ostream& log);

// `winners` are the selected ones. It leaves out in the same way those that are stale or too large.
LibraryKernels select_kernels(const Selection& selection, const std::vector<Winner>& winners,
                              const Catalogue& catalogue, std::ostream& log);

}  // namespace tilesmith
