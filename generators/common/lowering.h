// Gives a Halide pipeline the signature of a KernelFunction, so that a call builds no halide_buffer_t.
#pragma once

#include <Halide.h>

namespace tilesmith {

// A pipeline's parameter, and its value or address in terms of the KernelCall and of earlier arguments.
struct CallArgument {
  Halide::Parameter parameter;  // A buffer's shape must be fully constrained.
  Halide::Expr value;
};

Halide::Expr call_member(Halide::Type type, size_t offset);
Halide::Expr key_field(int field);

// The output goes to KernelCall::out.
Halide::Module lower_to_kernel_function(const std::string& name, const Halide::Func& output,
                                        std::vector<CallArgument> arguments, const Halide::Target& target);

}  // namespace tilesmith
