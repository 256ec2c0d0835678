// All that a generator has said of one kernel.
#pragma once

#include <set>

#include "generators/halide/arguments.h"

namespace tilesmith {

// What one of its functions does.
struct Steps {
  struct Output {
    Func func;
    Expr address;
  };
  std::vector<Output> outputs;
  std::set<std::string> views;  // The inputs that are the last output's memory.
  Expr call;                    // If given, it is evaluated just before the last output.
  Expr threads;                 // If given, how many threads its parallel loops wake.
  // If given, this argument counts from 0 up to its value, and all the rest is repeated.
  std::string round_counter;
};

struct Program {
  Arguments arguments;
  Steps sizes, pack, run;
  Halide::Target target;  // Of `run`. The others need only its CPU.
};

// Programs that have the same hash compile to the same code. It takes a small part of the time that compiling
// does. Halide's names come from counters, so each program needs a process of its own.
std::string hash_of(const Program& program);

}  // namespace tilesmith
