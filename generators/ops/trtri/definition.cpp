#include "generators/ops/trtri/definition.h"

namespace tilesmith::trtri {

using Halide::cast;
using Halide::Int;
using Halide::MemoryType;

namespace {

Shape shape_of(const KernelBuilder& kernel, Field pitch) {
  return {{kernel[n] * kernel.components()}, {kernel[n], kernel[pitch] * kernel.components()}, {2, 1}};
}

// The last axis takes a Place's offset.
Array with_places(Array array) {
  array.extents.pop_back();
  return array;
}

Expr magnitude_bits(const Expr& real) { return reinterpret(Halide::UInt(real.type().bits()), real) << 1; }

}  // namespace

Matrices::Matrices(KernelBuilder& kernel)
    : components(kernel.components()),
      size(kernel[n]),
      is_turned(kernel[uplo] == int{lower}),
      is_unit(kernel[diag] == int{unit}),
      is_listed(kernel.once(reinterpret<int64_t>(address_of(Operand::list))) != 0),
      out(with_places(kernel.output(shape_of(kernel, ldinv)))),
      tip_(kernel.once(select(is_turned, size - 1, 0))),
      step_(kernel.once(select(is_turned, -1, 1))),
      a_(with_places(kernel.view_of_output(shape_of(kernel, lda)))),
      inverse_(with_places(kernel.view_of_output(shape_of(kernel, ldinv)))),
      a_source_(source(kernel, Operand::x, stride_a)),
      out_source_(source(kernel, Operand::out, stride_inv)),
      info_(kernel.once(address_of(Operand::info))) {}

Matrices::Source Matrices::source(KernelBuilder& kernel, Operand operand, Field stride) {
  return {kernel.input(address_of(operand), {{kernel[batch]}}, Int(64)),
          kernel.once(reinterpret<int64_t>(address_of(operand))), kernel[stride]};
}

Expr Matrices::bytes_from_out(const Source& source, const Expr& which, const Expr& reads_list) const {
  const Expr strided =
      cast<int64_t>(which) * cast<int64_t>(source.stride) * (components * out.func.type().bytes());
  return select(reads_list, load_or_zero(reads_list, source.list({which})), source.address + strided) -
         out_source_.address;
}

Expr Matrices::address_of_a(const Expr& which) const {
  return out_source_.address + bytes_from_out(a_source_, which, is_listed);
}

Place Matrices::place(const Expr& which, const Expr& reads_list) const {
  const int bytes = out.func.type().bytes();
  return {bytes_from_out(a_source_, which, reads_list) / bytes,
          bytes_from_out(out_source_, which, reads_list) / bytes};
}

Place Matrices::place(const Expr& which, const Nest& nest, const Var& var) const {
  const Array kept = nest.scratch("place", {2}, var, MemoryType::Register, Int(64));
  Loops loops{{{component, 2, Run::unrolled}}};
  const auto [of_a, of_inverse] = place(which, branch("reads_list", is_listed, loops));
  Nest(kept, {}).store(loops, {component}, select(component == 0, of_a, of_inverse));
  return {kept({0}), kept({1})};
}

Expr Matrices::reals_at(const Expr& first, int lanes) const {
  return sealed(select(is_turned, size * components - lanes - first, first)) + lane;
}

Expr Matrices::distances(const Expr& first, int lanes) const {
  return first + select(is_turned, lanes - 1 - lane, lane);
}

Scalar Matrices::diagonal(const Place& place, const Expr& index) const {
  return scalar_of(components, [&](int own) { return a(place, index, index * components + own); });
}

Expr Matrices::first_zero(const Place& place, const Nest& nest, const Var& var) const {
  const Var back("back");
  const Expr index = size - 1 - back;
  enum : uint8_t { any, first };
  const Array found = nest.scratch("zeros", {2}, var, MemoryType::Register, Int(32));
  const Expr is_here = is_zero(diagonal(place, index));
  Nest(found, {}).store({{{component, 2, Run::unrolled}}}, {component}, mux(component, {0, -1}));
  Nest(found, {{}, {!is_unit}})
      .store({{{back, size, unrolled_up_to(32, size)}}}, {int{any}}, found({int{any}}) | cast<int>(is_here));
  Nest(found, {}).store({{{back, size}}, {found({int{any}}) != 0}}, {int{first}},
                        select(is_here, index, found({int{first}})));
  return found({int{first}});
}

Expr Matrices::reported(const Expr& which, const Expr& index) const {
  return call_function(Int(32), "tilesmith_report_zero", {info_, which, index});
}

Expr is_zero(const Scalar& number) {
  const Expr bits = magnitude_bits(number.real);
  return (number.imaginary.defined() ? bits | magnitude_bits(number.imaginary) : bits) == 0;
}

Scalar reciprocal(const Scalar& number) {
  if (!number.imaginary.defined()) return {1 / number.real};
  const Halide::Type type = number.real.type();
  const int fraction_bits = type.bits() == 32 ? 23 : 52;
  const Expr larger = max(magnitude_bits(number.real), magnitude_bits(number.imaginary)) >> 1;
  const Expr infinity =
      constant_of(larger.type(), uint64_t{type.bits() == 32 ? 0xFFU : 0x7FFU} << fraction_bits);
  // A power of two that brings the larger component near 1. Fast math would cancel it.
  const Expr least = constant_of(larger.type(), uint64_t{1} << fraction_bits);
  const Expr scale = reinterpret(type, infinity - max(larger & infinity, least));
  const auto scaled = [&](const Expr& value) { return strict_product(value, scale); };
  const Expr real = scaled(number.real);
  const Expr imaginary = scaled(number.imaginary);
  const Expr factor = 1 / (real * real + imaginary * imaginary);
  return {only_if(larger != infinity, scaled(real * factor)),
          only_if(larger != infinity, scaled(-imaginary * factor))};
}

// Reading an element from memory takes as long as several multiply-adds.
Expr useful_threads(KernelBuilder& kernel) {
  const Expr reals = kernel[n] * kernel.components();
  return kernel.threads_for({reals + 8, reals + 8, kernel[n] / 6 + 8, kernel[batch]});
}

}  // namespace tilesmith::trtri
