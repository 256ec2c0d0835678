// What the tuner knows of an algorithm. Nothing here needs Halide's header.
#pragma once

#include <map>
#include <span>

#include "generators/cost/knobs.h"

namespace tilesmith {

// How a schedule packs the weights.
struct WeightLayout {
  double growth = 1;  // The packed weights' size over the weights'.
  std::string name;   // Where a problem's schedules give the same, they pack alike at every size of a range.
};

// Sentences for `explain`, by `KNOB=VALUE` or `KNOB`. {0} stands for the value, and {1} and {2} for its parts.
using Phrases = std::map<std::string, std::string_view>;

class KernelBuilder;

struct Algorithm {
  std::string_view name;
  std::string_view summary;  // A sentence for `explain`.
  // The strictest level that it can serve. A strict algorithm computes ordinary sums.
  Accuracy accuracy = Accuracy::strict;
  // No knobs: the algorithm declines the problem.
  std::vector<Knob> (*knobs)(const Key&, const Machine&) = nullptr;
  // Rough cycles, good only for ordering. Nothing: these knob values don't go together.
  std::optional<double> (*estimate)(const Key&, const Machine&, const Schedule&) = nullptr;
  void (*generate)(KernelBuilder&, const Schedule&) = nullptr;
  // None: the weights keep their size, and no other schedule packs them alike.
  WeightLayout (*weight_layout)(const Key&, const Schedule&) = nullptr;
  // A guess at the error, which spares the search schedules that would fail verification. None: it is small.
  double (*likely_error)(const Key&, const Schedule&) = nullptr;
  bool has_shortcuts = false;  // Though strict, it does less arithmetic than the operation counts.

  Phrases phrases;  // For the knobs that glossary.cpp lacks, or that mean something else here.

  [[nodiscard]] bool may_pass_peak() const { return has_shortcuts || accuracy != Accuracy::strict; }
};

// Each operation's folder defines them, as its `algorithms`.
struct Algorithms {
  std::vector<const Algorithm*> on_cpu, on_gpu;
};

std::span<const Algorithm* const> algorithms_for(const Key& key);
const Algorithm* find_algorithm(const Key& key, std::string_view name);

// Its name is empty where there are no weights.
WeightLayout weight_layout(const Key& key, const Schedule& schedule);
// Whether the schedule's packed weights take at most `most_growth` times the weights' size.
bool fits_growth(const Key& key, const Schedule& schedule, double most_growth);

}  // namespace tilesmith
