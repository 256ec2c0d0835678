#include "generators/common/kernel_builder.h"

#include "runtime/error.h"
#include "runtime/execute.h"

namespace tilesmith {

using namespace Halide;

namespace {

// Waking a thread costs about as much as this many multiply-adds.
constexpr double multiply_adds_per_thread = 250e3;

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

Array output_array(const std::string& name, const Shape& shape) {
  Array array = blank_array(name, extents_of(shape));
  constrain(array.func.output_buffer(), shape);
  return array;
}

Expr bytes_of(const std::vector<Expr>& extents) {
  Expr bytes{int64_t{sizeof(float)}};
  for (const Expr& extent : extents) bytes *= cast<int64_t>(extent);
  return bytes;
}

// Halide pads an allocation by up to a vector, for its own over-reads.
Expr workspace_of(const Array& array) {
  const Expr alignment{scratch_alignment};
  return (bytes_of(array.extents) / alignment + 2) * alignment;
}

Expr plus_bytes(const Expr& address, const Expr& bytes) {
  return reinterpret(Handle(), reinterpret<int64_t>(address) + bytes);
}

}  // namespace

Expr address_of(Operand operand, const Expr& element) {
  constexpr std::array offsets{offsetof(KernelCall, x),       offsetof(KernelCall, y),
                               offsetof(KernelCall, weights), offsetof(KernelCall, bias),
                               offsetof(KernelCall, out),     offsetof(KernelCall, residual)};
  const Expr first = call_member(Handle(), offsets[static_cast<size_t>(operand)]);
  return known(element) == 0 ? first : plus_bytes(first, bytes_of({element}));
}

Expr address_or_out(const Expr& is_present, Operand operand) {
  return reinterpret(Handle(), select(is_present, reinterpret<int64_t>(address_of(operand)),
                                      reinterpret<int64_t>(address_of(Operand::out))));
}

KernelBuilder::KernelBuilder(const Pattern& pattern, Isa isa)
    : pattern_(pattern),
      isa_(isa),
      threads_(scalar(call_member(Int(32), offsetof(KernelCall, threads)))),
      alpha_(scalar(call_member(Float(32), offsetof(KernelCall, alpha)))),
      beta_(scalar(call_member(Float(32), offsetof(KernelCall, beta)))) {
  for (int field = 0; field < std::ssize(pattern.low); ++field) {
    fields_.push_back(pattern.fixes(field) ? Expr(pattern.low[field]) : scalar(key_field(field)));
  }
}

Expr KernelBuilder::scalar(const Expr& value) {
  const Parameter parameter(value.type(), false, 0, fmt::format("scalar{}", arguments_.size()));
  arguments_.push_back({parameter, value});
  return Internal::Variable::make(value.type(), parameter.name(), parameter);
}

Expr KernelBuilder::once(const Expr& value) {
  const Expr simple = Internal::simplify(value);
  return Internal::is_const(simple) || simple.as<Internal::Variable>() != nullptr ? simple : scalar(simple);
}

int KernelBuilder::fixed(int field) const {
  if (!pattern_.fixes(field)) reject("this algorithm needs a single value for field {} of the pattern", field);
  return pattern_.low[field];
}

Expr KernelBuilder::threads_for(const std::vector<Expr>& multiply_adds) {
  Expr share{static_cast<float>(1 / multiply_adds_per_thread)};
  for (const Expr& factor : multiply_adds) share *= cast<float>(factor);
  const Expr useful = cast<int32_t>(clamp(share, 1.0F, 1e6F));
  return known(useful) == 1 ? Expr(1) : once(min(threads_, useful));
}

Array KernelBuilder::input(const Expr& address, const Shape& shape) {
  const ImageParam buffer(Float(32), static_cast<int>(shape.size()), fmt::format("input{}", arguments_.size()));
  constrain(buffer, shape);
  arguments_.push_back({buffer.parameter(), address});
  return {.func = buffer, .extents = extents_of(shape)};
}

Array KernelBuilder::output(const Shape& shape, const Expr& address) {
  Array array = output_array("out", shape);
  run_.outputs.insert(run_.outputs.begin(), {array.func, address});
  return array;
}

KernelBuilder::PackedWeights KernelBuilder::packed_weights(const Shape& shape) {
  const Array written = output_array("packed", shape);
  packed_ = written.func;
  packed_bytes_ = bytes_of(written.extents);
  return {written, input(Operand::weights, shape)};
}

Array KernelBuilder::shared_scratch(const std::string& name, std::vector<Expr> extents) {
  for (Expr& extent : extents) extent = once(extent);
  Array array = blank_array(name, extents);
  array.func.compute_root().hoist_storage_root();
  fix_storage(array, MemoryType::Heap);
  shared_bytes_ += workspace_of(array);
  return array;
}

Array KernelBuilder::task_scratch(const std::string& name, std::vector<Expr> extents, const Nest& nest,
                                  const Var& var) {
  for (Expr& extent : extents) extent = once(extent);
  Array array = nest.scratch(name, extents, var, MemoryType::Heap);
  array.func.hoist_storage(nest.inside(task));
  bytes_per_thread_ += workspace_of(array);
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
  run_.call = call_runtime(function, std::move(arguments));
}

Target KernelBuilder::target() const {
  constexpr std::array processors{"x86-64", "x86-64-sse41-avx-avx2-fma-f16c",
                                  "x86-64-sse41-avx-avx2-fma-f16c-avx512-avx512_skylake", "arm-64", "x86-64"};
  Target target(fmt::format("{}-linux-no_runtime-no_asserts-no_bounds_query-user_context",
                            processors[static_cast<size_t>(isa_)]));
  // 32-bit offsets fold into addresses better, so only kernels that may meet huge operands use 64-bit ones.
  const auto is_small = [](const Operands& sizes) {
    return std::max({sizes.x, sizes.y, sizes.out, sizes.weights}) < (1 << 25);
  };
  return pattern_.is_exact() && is_small(operands_of(pattern_.low)) ? target
                                                                    : target.with_feature(Target::LargeBuffers);
}

Module KernelBuilder::compile(const std::string& symbol, GpuLanguage language) const {
  const Var index("index");
  Func sizes("sizes");
  sizes(index) = mux(index, {packed_bytes_, shared_bytes_, bytes_per_thread_});
  constrain(sizes.bound(index, 0, 3).unroll(index).output_buffer(), {{3}});
  const auto on_host = [&](const char* suffix, const std::optional<Func>& output) {
    Steps steps;
    if (output) steps.outputs.push_back({*output, address_of(Operand::out)});
    return lower_to_kernel_function(symbol + suffix, steps, arguments_, target());
  };
  Target running = target();
  // The driver compiles this PTX for any GPU from Turing on.
  if (isa_ == Isa::cuda)
    running.set_features(language == GpuLanguage::ptx ? std::vector{Target::CUDA, Target::CUDACapability75}
                                                      : std::vector{Target::OpenCL});

  return link_modules(symbol, {on_host("_sizes", sizes), on_host("_pack", packed_),
                               lower_to_kernel_function(symbol + "_run", run_, arguments_, running)});
}

}  // namespace tilesmith
