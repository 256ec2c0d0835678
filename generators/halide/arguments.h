// The parameters of a kernel's pipelines, and how a call gives their values.
#pragma once

#include "generators/halide/expressions.h"
#include "generators/halide/widening.h"

namespace tilesmith {

// These read the KernelCall. They may stand in an argument's value, but not in a Func.
Expr call_member(Halide::Type type, size_t offset);
Expr key_field(int field);
// Zero, which LLVM cannot know.
Expr opaque_zero();
// Calls a function of the runtime whose first parameter is the Scratch.
Expr call_runtime(const std::string& function, std::vector<Expr> arguments);

// A value may depend on the KernelCall and on earlier arguments.
class Arguments {
 public:
  struct Argument {
    Halide::Parameter parameter;
    Expr value;  // For a buffer, its address.
  };

  // These three give a variable with the value.
  Expr scalar(const Expr& value);
  Expr scalar_within(const Expr& value, int least, int most);
  // Or the value itself, if it is a constant or a variable already.
  Expr once(const Expr& value);
  // Its shape must be fully constrained before it is lowered.
  Halide::ImageParam buffer(Halide::Type type, int dimensions, const Expr& address);

  // The most that an integer formula of the arguments may be.
  [[nodiscard]] int64_t most(const Expr& formula) const;
  [[nodiscard]] const std::vector<Argument>& all() const { return all_; }
  [[nodiscard]] std::string latest_name() const { return all_.back().parameter.name(); }
  [[nodiscard]] const Ranges& ranges() const { return ranges_; }

 private:
  std::vector<Argument> all_;
  Ranges ranges_;
};

}  // namespace tilesmith
