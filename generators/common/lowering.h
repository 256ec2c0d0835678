// Gives a Halide pipeline the signature of a KernelFunction, so that a call builds no halide_buffer_t.
#pragma once

#include <Halide.h>
#include "generators/common/widening.h"

namespace tilesmith {

// A pipeline's parameter, and its value or address in terms of the KernelCall and of earlier arguments.
struct CallArgument {
  Halide::Parameter parameter;  // A buffer's shape must be fully constrained.
  Halide::Expr value;
};

Halide::Expr call_member(Halide::Type type, size_t offset);
Halide::Expr key_field(int field);

// Zero, which LLVM cannot know.
Halide::Expr opaque_zero();

// Calls a function of the runtime whose first parameter is the Scratch.
Halide::Expr call_runtime(const std::string& function, std::vector<Halide::Expr> arguments);

// What a function does.
struct Steps {
  struct Output {
    Halide::Func func;
    Halide::Expr address;
  };
  std::vector<Output> outputs;
  std::set<std::string> views;  // The inputs that are the last output's memory.
  Halide::Expr call;            // If given, it is evaluated just before the last output.
  Halide::Expr threads;         // If given, how many threads its parallel loops wake.
  // If given, this argument counts from 0 up to its value, and all the rest is repeated.
  std::string round_counter;
  bool is_generic = false;
};

Halide::Module lower_to_kernel_function(const std::string& name, Steps steps,
                                        std::vector<CallArgument> arguments, const Ranges& known,
                                        const Halide::Target& target);

}  // namespace tilesmith
