// Schedules, their knobs, and the machine that they are chosen for. Nothing here needs Halide's header.
#pragma once

#include <optional>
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
    return (can_run(isa, Isa::avx512) ? 64 : can_run(isa, Isa::avx2) ? 32 : 16) / real_bytes;
  }
  // Without fused multiply-add, the product takes one of the sixteen.
  [[nodiscard]] int registers() const {
    return tier_of(isa) == Isa::baseline ? 15 : tier_of(isa) == Isa::avx2 ? 16 : 32;
  }
};

}  // namespace tilesmith
