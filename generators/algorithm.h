// What the tuner knows of an algorithm. Nothing here needs Halide's header.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/kernel.h"
#include "runtime/problem/line.h"
#include "runtime/problem/problem.h"

namespace tilesmith {

// An algorithm's name and its knob values: `packed tile=6x4 kc=256 ...`.
using Schedule = Line;

const std::string& knob_text(const Schedule& schedule, std::string_view name);
int knob_number(const Schedule& schedule, std::string_view name);
// A value such as `6x4`.
std::pair<int, int> knob_pair(const Schedule& schedule, std::string_view name);

struct Knob {
  std::string name;
  std::vector<std::string> values;
  bool is_major = false;  // The search begins with a sample of the major knobs' combinations.
};

Knob numeric_knob(std::string name, const std::vector<int>& values);
// The block sizes up to the first that holds all of `extent`; larger ones would give the same kernel.
Knob block_knob(std::string name, const std::vector<int>& sizes, int64_t extent);

// `schedule`, with those of `others`' knobs that it lacks.
Schedule completed(Schedule schedule, std::string_view others);

// The numbers that knobs and cost estimates depend on.
struct Machine {
  Isa isa = Isa::baseline;
  int threads = 1;
  double l1_bytes = 32 << 10;
  double l2_bytes = 1 << 20;
  bool has_cold_weights = false;  // Each call finds them in no cache.
  bool has_add_pipes = false;     // Additions run beside multiply-adds.
  bool halves_vectors = false;    // The widest vectors take two turns each.
  // These two are the problem's.
  int real_bytes = 4;
  Accuracy accuracy = Accuracy::standard;

  [[nodiscard]] int lanes() const {
    return (isa == Isa::avx512 ? 64 : isa == Isa::avx2 ? 32 : 16) / real_bytes;
  }
  // Without fused multiply-add, the product takes one of the sixteen.
  [[nodiscard]] int registers() const { return isa == Isa::baseline ? 15 : isa == Isa::avx2 ? 16 : 32; }
};

// How a schedule packs the weights.
struct WeightLayout {
  double growth = 1;  // The packed weights' size over the weights'.
  std::string name;   // Where a problem's schedules give the same, they pack alike at every size of a range.
};

class KernelBuilder;

struct Algorithm {
  std::string_view name;
  std::string_view summary;  // A sentence for `explain`.
  int version = 2;           // Raise it when a schedule's code changes, so that its old trials stop counting.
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

  [[nodiscard]] bool may_pass_peak() const { return has_shortcuts || accuracy != Accuracy::strict; }
};

std::span<const Algorithm* const> algorithms_for(const Key& key);
const Algorithm* find_algorithm(const Key& key, std::string_view name);

// Its name is empty where there are no weights.
WeightLayout weight_layout(const Key& key, const Schedule& schedule);
// Whether the schedule's packed weights take at most `most_growth` times the weights' size.
bool fits_growth(const Key& key, const Schedule& schedule, double most_growth);

std::string_view halide_version();

}  // namespace tilesmith
