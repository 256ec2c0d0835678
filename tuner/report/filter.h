#pragma once

#include "tuner/database/database.h"
#include "tuner/workload/likeness.h"

namespace tilesmith {

struct PlacedTrial {
  Problem problem;
  Target target;
  MeasuredTrial result;
};

// Which of a database's rows someone asks for. What is empty admits anything.
class Filter {
 public:
  // Each of `sizes` has keys as a pattern has them: `m=1..64 k=768`. `target` has parts of a target's name,
  // between commas. Throws for a name that no problem could have.
  Filter(const Workload& workload, const std::string& operation, const std::vector<std::string>& sizes,
         const std::string& target, const std::string& algorithm);

  [[nodiscard]] bool is_open() const {
    return patterns_.empty() && target_parts_.empty() && algorithm_.empty();
  }
  [[nodiscard]] bool admits(const Problem& problem, const Target& target) const;
  [[nodiscard]] std::vector<Winner> winners(const Database& database) const;
  // For each problem and target, from the fastest down.
  [[nodiscard]] std::vector<PlacedTrial> trials(const Database& database) const;

 private:
  [[nodiscard]] bool admits(const Trial& trial) const {
    return algorithm_.empty() || trial.schedule.word == algorithm_;
  }

  ProblemSet problems_;
  std::vector<Pattern> patterns_;
  std::vector<std::string> target_parts_;
  std::string algorithm_;
};

}  // namespace tilesmith
