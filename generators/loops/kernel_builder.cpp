#include "generators/loops/kernel_builder.h"

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/execute.h"

namespace tilesmith {

using namespace Halide;

namespace {

constexpr int most_stack_bytes = 8 << 10;

std::vector<Expr> extents_of(const Shape& shape) {
  std::vector<Expr> extents;
  for (const Dimension& dimension : shape) extents.push_back(simplified(dimension.extent));
  return extents;
}

void constrain(OutputImageParam buffer, const Shape& shape) {
  Expr dense = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Expr stride = simplified(shape[axis].stride.defined() ? shape[axis].stride : dense);
    buffer.dim(static_cast<int>(axis)).set_bounds(0, simplified(shape[axis].extent)).set_stride(stride);
    dense = stride * shape[axis].extent;
  }
}

Array output_array(const std::string& name, const Shape& shape, Type type) {
  Array array = blank_array(name, extents_of(shape), {}, type);
  constrain(array.func.output_buffer(), shape);
  return array;
}

Expr bytes_of(const Array& array) {
  Expr bytes{int64_t{array.func.type().bytes()}};
  for (const Expr& extent : array.extents) bytes *= cast<int64_t>(extent);
  return bytes;
}

// Halide pads an allocation by up to a vector, for its own over-reads.
Expr workspace_of(const Array& array) {
  const Expr alignment{scratch_alignment};
  return (bytes_of(array) / alignment + 2) * alignment;
}

}  // namespace

Expr plus_bytes(const Expr& address, const Expr& bytes) {
  return reinterpret(Handle(), reinterpret<int64_t>(address) + bytes);
}

Expr address_of(Operand operand) {
  return call_member(Handle(), offsetof(KernelCall, operands) + static_cast<size_t>(operand) * sizeof(void*));
}

Expr plus_elements(const Expr& address, const Expr& count, Type type) {
  return known(count) == 0 ? address : plus_bytes(address, cast<int64_t>(count) * type.bytes());
}

Expr select_address(const Expr& condition, const Expr& address, const Expr& otherwise) {
  return reinterpret(Handle(),
                     select(condition, reinterpret<int64_t>(address), reinterpret<int64_t>(otherwise)));
}

KernelBuilder::KernelBuilder(const Pattern& pattern, Isa isa, GpuLanguage language)
    : pattern_(pattern), isa_(isa), language_(language) {
  if (!pattern.fixes(type_field) || !pattern.fixes(out_type_field)) reject("a kernel's types must be fixed");
  Arguments& arguments = program_.arguments;
  threads_ = arguments.scalar_within(call_member(Int(32), offsetof(KernelCall, threads)), 1, max_threads);
  for (int field = 0; field < std::ssize(pattern.low); ++field) {
    const int low = pattern.low[field];
    fields_.push_back(pattern.fixes(field) ? low
                                           : arguments.scalar_within(key_field(field), low,
                                                                     std::min(pattern.high[field], max_size)));
  }
}

Type KernelBuilder::type_of(Operand operand) const {
  const ElementType type = operand_type(pattern_.low, operand);
  return type == bf16 ? BFloat(16) : type == f16 ? Float(16) : real();
}

Scalar KernelBuilder::scalar_member(size_t offset) {
  return {real_member(offset), is_complex(pattern_.low) ? real_member(offset + sizeof(double)) : Expr()};
}

int KernelBuilder::fixed(int field) const {
  if (!pattern_.fixes(field)) reject("this algorithm needs a single value for field {} of the pattern", field);
  return pattern_.low[field];
}

bool KernelBuilder::may_share(const std::vector<Expr>& multiply_adds) const {
  double largest_share = 1 / multiply_adds_per_thread;
  for (const Expr& factor : multiply_adds) largest_share *= static_cast<double>(most(factor));
  return largest_share >= 2;
}

Expr KernelBuilder::threads_for(const std::vector<Expr>& multiply_adds) {
  Expr share{static_cast<float>(1 / multiply_adds_per_thread)};
  for (const Expr& factor : multiply_adds) share *= cast<float>(factor);
  Expr useful =
      may_share(multiply_adds) ? once(min(threads_, cast<int32_t>(clamp(share, 1.0F, 1e6F)))) : Expr(1);
  // A call is logged and timed as running on one thread or on all, though fewer may get a task.
  if (isa_ != Isa::cuda)
    program_.run.threads =
        select(useful > 1, threads_, program_.run.threads.defined() ? program_.run.threads : 1);
  return useful;
}

Array KernelBuilder::input(const Expr& address, const Shape& shape, OtherType type) {
  const ImageParam buffer =
      program_.arguments.buffer(storage_for(type.value_or(real())), static_cast<int>(shape.size()), address);
  constrain(buffer, shape);
  return {.func = buffer, .extents = extents_of(shape), .type = type.value_or(real())};
}

Array KernelBuilder::output(const Shape& shape, const Expr& address, OtherType type) {
  Array array = output_array("out", shape, type.value_or(real()));
  program_.run.outputs.insert(program_.run.outputs.begin(), {array.func, address});
  return array;
}

Array KernelBuilder::view_of_output(const Shape& shape) {
  Array view = input(Operand::out, shape);
  program_.run.views.insert(program_.arguments.latest_name());
  return view;
}

KernelBuilder::PackedWeights KernelBuilder::packed_weights(const Shape& shape, OtherType type) {
  const Array written = output_array("packed", shape, type.value_or(real()));
  const Expr alignment{scratch_alignment};
  const Expr start = simplified((packed_bytes_ + alignment - 1) / alignment * alignment);
  packed_bytes_ = start + bytes_of(written);
  program_.pack.outputs.push_back({written.func, plus_bytes(address_of(Operand::out), start)});
  return {written, input(plus_bytes(address_of(Operand::weights), start), shape, type)};
}

Array KernelBuilder::shared_scratch(const std::string& name, std::vector<Expr> extents) {
  for (Expr& extent : extents) extent = once(extent);
  Array array = blank_array(name, extents, {}, real());
  array.func.compute_root().hoist_storage_root();
  fix_storage(array, MemoryType::Heap);
  shared_bytes_ += workspace_of(array);
  return array;
}

Array KernelBuilder::shared_scratch(const std::string& name, std::vector<Expr> extents, const Nest& nest,
                                    const Var& var) {
  for (Expr& extent : extents) extent = once(extent);
  Array array = nest.scratch(name, extents, var, MemoryType::Heap, real());
  array.func.hoist_storage_root();
  shared_bytes_ += workspace_of(array);
  return array;
}

Array KernelBuilder::task_scratch(const std::string& name, std::vector<Expr> extents, const Nest& nest,
                                  const Var& var, OtherType type) {
  double bytes = type.value_or(real()).bytes();
  for (Expr& extent : extents) bytes *= known(extent = once(extent)).value_or(INT32_MAX);
  // A tiny product would notice a call to the allocator.
  const bool is_on_stack = stack_bytes_ + bytes <= most_stack_bytes;
  Array array = nest.scratch(name, extents, var, is_on_stack ? MemoryType::Stack : MemoryType::Heap,
                             type.value_or(real()));
  array.func.hoist_storage(nest.inside(task));
  if (is_on_stack) {
    stack_bytes_ += bytes;
  } else {
    bytes_per_thread_ += workspace_of(array);
  }
  return array;
}

Expr KernelBuilder::device_workspace(const Expr& bytes) {
  const Expr address = plus_bytes(call_member(Handle(), offsetof(KernelCall, workspace)), shared_bytes_);
  const Expr alignment{int64_t{256}};
  shared_bytes_ += (bytes + alignment - 1) / alignment * alignment;
  return address;
}

Expr KernelBuilder::repeat(const Expr& rounds) {
  Expr round = program_.arguments.scalar(rounds);
  program_.run.round_counter = program_.arguments.latest_name();
  return round;
}

void KernelBuilder::call_in_rounds(const std::string& function, std::vector<Expr> arguments) {
  const Expr call = call_runtime(function, std::move(arguments));
  program_.run.call = program_.run.call.defined() ? program_.run.call + call : call;
}

Target KernelBuilder::target() const {
  Target target(fmt::format("{}-64-linux-no_runtime-no_asserts-no_bounds_query-user_context",
                            isa_ == Isa::neon ? "arm" : "x86"));
  if (can_run(isa_, Isa::avx2))
    target.set_features({Target::SSE41, Target::AVX, Target::AVX2, Target::FMA, Target::F16C});
  if (can_run(isa_, Isa::avx512)) target.set_features({Target::AVX512, Target::AVX512_Skylake});
  if (can_run(isa_, Isa::avx512_bf16)) target.set_features({Target::AVX512_Cannonlake, Target::AVX512_Zen4});
  // The driver compiles this PTX for any GPU from Turing on.
  if (isa_ == Isa::cuda)
    target.set_features(language_ == GpuLanguage::ptx ? std::vector{Target::CUDA, Target::CUDACapability75}
                                                      : std::vector{Target::OpenCL, Target::CLDoubles});
  // 32-bit offsets fold into addresses better, so only kernels that may meet huge operands use 64-bit ones.
  return pattern_.is_exact() && program_.run.views.empty() &&
                 std::ranges::max(operand_bytes(pattern_.low).values) < (1 << 27)
             ? target
             : target.with_feature(Target::LargeBuffers);
}

const Program& KernelBuilder::finish() {
  const Var index("index");
  Func sizes("sizes");
  sizes(index) = mux(index, {packed_bytes_, shared_bytes_, bytes_per_thread_});
  constrain(sizes.bound(index, 0, 3).unroll(index).output_buffer(), {{3}});
  program_.sizes.outputs = {{sizes, address_of(Operand::out)}};
  program_.target = target();
  return program_;
}

}  // namespace tilesmith
