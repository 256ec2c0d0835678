// Keeps a kernel's integer arithmetic from overflowing.
//
// Halide rewrites 32-bit formulas as if they were unbounded, so one that fits as it was written may not fit as
// it is compiled. Each step that cannot be proved to fit is therefore computed in 64 bits.
#pragma once

#include <Halide.h>

namespace tilesmith {

// What each 32-bit variable may be. One whose range does not fit is bound in 64 bits.
using Ranges = Halide::Internal::Scope<Halide::Internal::ConstantInterval>;

// Of a 32-bit formula, as if nothing overflowed.
Halide::Internal::ConstantInterval range_of(const Halide::Expr& formula, const Ranges& ranges);

// A 32-bit formula comes back in 64 bits if its range does not fit. Other types are kept.
Halide::Expr widened(const Halide::Expr& formula, const Ranges& ranges);

// The ranges must outlive the pipeline's lowering.
void widen_integers_in(Halide::Pipeline& pipeline, const Ranges& ranges);

}  // namespace tilesmith
