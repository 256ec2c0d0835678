#include "generators/common/kernel_builder.h"

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/execute.h"

namespace tilesmith {

using namespace Halide;

namespace {

constexpr int most_stack_bytes = 8 << 10;

std::vector<Expr> extents_of(const Shape& shape) {
  std::vector<Expr> extents;
  for (const Dimension& dimension : shape) extents.push_back(Internal::simplify(dimension.extent));
  return extents;
}

void constrain(OutputImageParam buffer, const Shape& shape) {
  Expr dense = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Expr stride = Internal::simplify(shape[axis].stride.defined() ? shape[axis].stride : dense);
    buffer.dim(static_cast<int>(axis)).set_bounds(0, Internal::simplify(shape[axis].extent)).set_stride(stride);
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

Expr address_of(Operand operand, const Expr& element) {
  constexpr std::array offsets{offsetof(KernelCall, x),       offsetof(KernelCall, y),
                               offsetof(KernelCall, weights), offsetof(KernelCall, bias),
                               offsetof(KernelCall, out),     offsetof(KernelCall, residual)};
  const Expr first = call_member(Handle(), offsets[static_cast<size_t>(operand)]);
  return known(element) == 0 ? first : plus_bytes(first, cast<int64_t>(element) * int{sizeof(float)});
}

Expr select_address(const Expr& condition, const Expr& address, const Expr& otherwise) {
  return reinterpret(Handle(),
                     select(condition, reinterpret<int64_t>(address), reinterpret<int64_t>(otherwise)));
}

KernelBuilder::KernelBuilder(const Pattern& pattern, Isa isa) : pattern_(pattern), isa_(isa) {
  run_.is_generic = !pattern.is_exact() && isa != Isa::cuda;
  const auto within = [&](const Expr& value, int low, int high) {
    Expr variable = scalar(value);
    ranges_.push(variable.as<Internal::Variable>()->name, {low, high});
    return variable;
  };
  threads_ = within(call_member(Int(32), offsetof(KernelCall, threads)), 1, max_threads);
  for (int field = 0; field < std::ssize(pattern.low); ++field) {
    const int low = pattern.low[field];
    fields_.push_back(
        pattern.fixes(field) ? low : within(key_field(field), low, std::min(pattern.high[field], max_size)));
  }
}

Expr KernelBuilder::scalar(const Expr& value) {
  const Parameter parameter(value.type(), false, 0, fmt::format("scalar{}", arguments_.size()));
  arguments_.push_back({parameter, value});
  return Internal::Variable::make(value.type(), parameter.name(), parameter);
}

Scalar KernelBuilder::scalar_member(size_t offset) {
  return {real_member(offset), is_complex(pattern_.low) ? real_member(offset + sizeof(double)) : Expr()};
}

int64_t KernelBuilder::most(const Expr& value) const {
  const Internal::ConstantInterval range = Internal::constant_integer_bounds(value, ranges_);
  return range.max_defined ? range.max : INT32_MAX;
}

Expr KernelBuilder::once(const Expr& value) {
  Expr simple = Internal::simplify(value);
  if (Internal::is_const(simple) || simple.as<Internal::Variable>() != nullptr) return simple;
  if (simple.type() != Int(32)) return scalar(simple);
  const Internal::ConstantInterval range = range_of(simple, ranges_);
  if (range.is_single_point()) return static_cast<int>(range.min);
  Expr variable = scalar(simple);
  ranges_.push(variable.as<Internal::Variable>()->name, range);
  return variable;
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
  if (isa_ != Isa::cuda) run_.threads = select(useful > 1, threads_, run_.threads.defined() ? run_.threads : 1);
  return useful;
}

Array KernelBuilder::input(const Expr& address, const Shape& shape, OtherType type) {
  const ImageParam buffer(type.value_or(real()), static_cast<int>(shape.size()),
                          fmt::format("input{}", arguments_.size()));
  constrain(buffer, shape);
  arguments_.push_back({buffer.parameter(), address});
  return {.func = buffer, .extents = extents_of(shape)};
}

Array KernelBuilder::output(const Shape& shape, const Expr& address, OtherType type) {
  Array array = output_array("out", shape, type.value_or(real()));
  run_.outputs.insert(run_.outputs.begin(), {array.func, address});
  return array;
}

Array KernelBuilder::view_of_output(const Shape& shape) {
  Array view = input(Operand::out, shape);
  run_.views.insert(arguments_.back().parameter.name());
  return view;
}

KernelBuilder::PackedWeights KernelBuilder::packed_weights(const Shape& shape, OtherType type) {
  const Array written = output_array("packed", shape, type.value_or(real()));
  const Expr alignment{scratch_alignment};
  const Expr start = Internal::simplify((packed_bytes_ + alignment - 1) / alignment * alignment);
  packed_bytes_ = start + bytes_of(written);
  pack_.outputs.push_back({written.func, plus_bytes(address_of(Operand::out), start)});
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
  Expr round = scalar(rounds);
  run_.round_counter = arguments_.back().parameter.name();
  return round;
}

void KernelBuilder::call_in_rounds(const std::string& function, std::vector<Expr> arguments) {
  const Expr call = call_runtime(function, std::move(arguments));
  run_.call = run_.call.defined() ? run_.call + call : call;
}

Target KernelBuilder::target() const {
  constexpr std::array processors{"x86-64", "x86-64-sse41-avx-avx2-fma-f16c",
                                  "x86-64-sse41-avx-avx2-fma-f16c-avx512-avx512_skylake", "arm-64", "x86-64"};
  Target target(fmt::format("{}-linux-no_runtime-no_asserts-no_bounds_query-user_context",
                            processors[static_cast<size_t>(isa_)]));
  // 32-bit offsets fold into addresses better, so only kernels that may meet huge operands use 64-bit ones.
  const auto is_small = [](const Operands& sizes) {
    return std::max({sizes.x, sizes.y, sizes.out, sizes.weights}) < (1 << 27);
  };
  return pattern_.is_exact() && run_.views.empty() && is_small(operands_of(pattern_.low))
             ? target
             : target.with_feature(Target::LargeBuffers);
}

Module KernelBuilder::compile(const std::string& symbol, GpuLanguage language) const {
  const Var index("index");
  Func sizes("sizes");
  sizes(index) = mux(index, {packed_bytes_, shared_bytes_, bytes_per_thread_});
  constrain(sizes.bound(index, 0, 3).unroll(index).output_buffer(), {{3}});
  const auto on_host = [&](const char* suffix, const Steps& steps) {
    return lower_to_kernel_function(symbol + suffix, steps, arguments_, ranges_, target());
  };
  Target running = target();
  // The driver compiles this PTX for any GPU from Turing on.
  if (isa_ == Isa::cuda)
    running.set_features(language == GpuLanguage::ptx ? std::vector{Target::CUDA, Target::CUDACapability75}
                                                      : std::vector{Target::OpenCL, Target::CLDoubles});

  return link_modules(symbol,
                      {on_host("_sizes", {{{sizes, address_of(Operand::out)}}}), on_host("_pack", pack_),
                       lower_to_kernel_function(symbol + "_run", run_, arguments_, ranges_, running)});
}

}  // namespace tilesmith
