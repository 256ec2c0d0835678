// Winners as the tuned rows of a dispatch table.
#pragma once

#include "tuner/database/records.h"

namespace tilesmith {

class TunedTable {
 public:
  // Problems that differ only in their scalars share a row, which the best winner takes.
  explicit TunedTable(std::vector<Winner> winners);

  // By key, and then the ranges from the narrowest.
  [[nodiscard]] const std::vector<Winner>& winners() const { return winners_; }
  [[nodiscard]] size_t exact_rows() const { return exact_; }

  // Whether any row can serve the problem.
  [[nodiscard]] bool can_serve(const Problem& problem) const;
  // The winners that a problem's calls run on: its own, or a range's for each piece.
  [[nodiscard]] std::vector<const Winner*> winners_for(const Problem& problem, const Target& target) const;

 private:
  std::vector<Winner> winners_;
  std::vector<KernelEntry> rows_;  // One for each winner.
  size_t exact_ = 0;               // Those without a range.
};

Eligibility eligibility_of(const Winner& winner);

}  // namespace tilesmith
