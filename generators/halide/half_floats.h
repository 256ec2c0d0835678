// bf16 and f16, which arrays hold as bits, and which arithmetic sees as f32. Halide's own conversions turn some
// NaNs into zeros or infinities. These are markers too, until a pass gives each the target's best code.
#pragma once

#include "generators/halide/expressions.h"

namespace tilesmith {

inline bool is_half(Halide::Type type) { return type.is_float() && type.bits() == 16; }
inline Halide::Type storage_for(Halide::Type type) { return is_half(type) ? Halide::UInt(16) : type; }

// These two leave other types as they are. A value is rounded to the nearest, and a tie to even.
Expr from_storage(Halide::Type type, const Expr& stored);
Expr to_storage(Halide::Type type, const Expr& value);

// What a value of from_storage() was made from. Any other value is its own.
Expr as_stored(const Expr& value);
// The same value, made from `stored` instead.
Expr with_stored(const Expr& value, const Expr& stored);

// Two values that bf16 holds exactly, in the bits of one f32.
Expr bf16_pair(const Expr& first, const Expr& second);
// The sum of the products of two such pairs' members.
Expr dot_of_pairs(const Expr& left, const Expr& right);

void lower_half_floats_in(Halide::Pipeline& pipeline, const Halide::Target& target);

}  // namespace tilesmith
