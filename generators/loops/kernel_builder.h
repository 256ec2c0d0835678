// What a generator works against: the problem's sizes, the call's operands and the workspace.
#pragma once

#include "generators/cost/knobs.h"
#include "generators/halide/program.h"
#include "generators/loops/scalar.h"

namespace tilesmith {

Expr plus_bytes(const Expr& address, const Expr& bytes);
Expr plus_elements(const Expr& address, const Expr& count, Halide::Type type);
Expr address_of(Operand operand);
Expr select_address(const Expr& condition, const Expr& address, const Expr& otherwise);

// For an operand that a call may lack: even a load whose every lane is masked is slow at a null address.
inline Expr address_or_out(const Expr& is_present, Operand operand) {
  return select_address(is_present, address_of(operand), address_of(Operand::out));
}

// OpenCL runs the same schedules on a CPU, which is how they are tested where there is no GPU.
enum class GpuLanguage : uint8_t { ptx, opencl };

// One dimension of a buffer, in elements. Without a stride, it follows densely on the one before.
struct Dimension {
  Expr extent;
  Expr stride = {};
};
using Shape = std::vector<Dimension>;

using OtherType = std::optional<Halide::Type>;

class KernelBuilder {
 public:
  KernelBuilder(const Pattern& pattern, Isa isa, GpuLanguage language = GpuLanguage::ptx);

  [[nodiscard]] const Pattern& pattern() const { return pattern_; }
  // The accumulators' type, which arrays have unless they name another. A complex element takes two.
  [[nodiscard]] Halide::Type real() const { return Halide::Float(8 * real_bytes(pattern_.low)); }
  // The type of an operand's reals.
  [[nodiscard]] Halide::Type type_of(Operand operand) const;
  [[nodiscard]] int components() const { return reals_per_element(pattern_.low); }
  [[nodiscard]] int lanes() const { return Machine{.isa = isa_, .real_bytes = real().bytes()}.lanes(); }
  [[nodiscard]] int registers() const { return Machine{.isa = isa_}.registers(); }
  // A field of the key: a constant if the pattern fixes it, else read from each call.
  [[nodiscard]] Expr operator[](int field) const { return fields_[field]; }
  // The value of a field that the generator's structure depends on.
  [[nodiscard]] int fixed(int field) const;
  // Whether it has that value, which must then be its only one.
  [[nodiscard]] bool is(int field, int value) const {
    return pattern_.low[field] <= value && value <= pattern_.high[field] && fixed(field) == value;
  }
  // The most that an integer may be in any call that the pattern matches.
  [[nodiscard]] int64_t most(const Expr& value) const { return program_.arguments.most(value); }
  [[nodiscard]] int64_t least(const Expr& value) const { return -most(-value); }
  // A member of the KernelCall, as a variable.
  Expr member(Halide::Type type, size_t offset) { return program_.arguments.scalar(call_member(type, offset)); }
  // A member that is a double, in the accumulators' type.
  Expr real_member(size_t offset) {
    return program_.arguments.scalar(Halide::cast(real(), call_member(Halide::Float(64), offset)));
  }
  Scalar alpha() { return scalar_member(offsetof(KernelCall, alpha)); }
  Scalar beta() { return scalar_member(offsetof(KernelCall, beta)); }
  // Whether the product of `multiply_adds` can keep two threads busy.
  [[nodiscard]] bool may_share(const std::vector<Expr>& multiply_adds) const;
  // As many of the call's threads as the product of `multiply_adds` keeps busy.
  Expr threads_for(const std::vector<Expr>& multiply_adds);
  // A constant, or a variable that is computed once a call. Halide compiles far faster without the formula.
  Expr once(const Expr& value) { return program_.arguments.once(value); }

  Array input(Operand operand, const Shape& shape) {
    return input(address_of(operand), shape, type_of(operand));
  }
  Array input(const Expr& address, const Shape& shape, OtherType type = {});
  // The outputs are computed from the last declared to the first.
  Array output(const Shape& shape) { return output(shape, address_of(Operand::out), type_of(Operand::out)); }
  Array output(const Shape& shape, const Expr& address, OtherType type = {});
  // An input at the output's address, whose reads keep their order with its writes. Offsets then take 64 bits.
  Array view_of_output(const Shape& shape);
  // The packing step defines `written` from input(Operand::weights), and the running step finds it in `read`.
  struct PackedWeights {
    Array written;
    Array read;
  };
  // Each call adds an array, which may be defined from earlier ones.
  PackedWeights packed_weights(const Shape& shape, OtherType type = {});

  // Workspace that is filled once a call.
  Array shared_scratch(const std::string& name, std::vector<Expr> extents);
  // Or at the start of each iteration of `nest`'s loop `var`, which encloses the tasks.
  Array shared_scratch(const std::string& name, std::vector<Expr> extents, const Nest& nest, const Var& var);
  // A thread's own workspace, filled at the start of each iteration of `nest`'s loop `var`.
  Array task_scratch(const std::string& name, std::vector<Expr> extents, const Nest& nest, const Var& var,
                     OtherType type = {});

  // The address of `bytes` of the GPU's workspace.
  Expr device_workspace(const Expr& bytes);

  // Runs the kernel's stages `rounds` times, and gives the round's number. Later values of once() may depend on
  // it.
  Expr repeat(const Expr& rounds);
  // Each round calls this function of the runtime, before it computes the first-declared output if there is
  // one. Several such calls come in any order.
  void call_in_rounds(const std::string& function, std::vector<Expr> arguments);

  // Once the generator is done.
  const Program& finish();

 private:
  [[nodiscard]] Halide::Target target() const;
  Scalar scalar_member(size_t offset);

  Pattern pattern_;
  Isa isa_;
  GpuLanguage language_;
  Program program_;
  std::vector<Expr> fields_;
  Expr threads_;
  Expr packed_bytes_{int64_t{0}};
  Expr shared_bytes_{int64_t{0}};
  Expr bytes_per_thread_{int64_t{0}};
  double stack_bytes_ = 0;
};

}  // namespace tilesmith
