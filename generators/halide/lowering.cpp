#include "generators/halide/lowering.h"

#include <ranges>

#include "generators/halide/passes.h"
#include "runtime/error.h"
#include "runtime/execute.h"

namespace tilesmith {

using namespace Halide;
using namespace Halide::Internal;

namespace {

// LLVM dissolves the halide_buffer_t again, since nothing but inlined accessors reads it.
Expr describe_buffer(const Arguments::Argument& argument) {
  const Parameter& parameter = argument.parameter;
  BufferBuilder builder;
  builder.host = argument.value;
  builder.device = reinterpret<uint64_t>(argument.value);
  builder.type = parameter.type();
  builder.dimensions = parameter.dimensions();
  for (int axis = 0; axis < parameter.dimensions(); ++axis) {
    builder.mins.emplace_back(0);
    builder.extents.push_back(parameter.extent_constraint(axis));
    builder.strides.push_back(parameter.stride_constraint(axis));
  }
  return builder.build();
}

Stmt bind(const Arguments::Argument& argument, const Stmt& body, const Ranges& ranges) {
  const Parameter& parameter = argument.parameter;
  if (parameter.is_buffer()) {
    const std::string name = parameter.name() + ".buffer";
    return stmt_uses_var(body, name) ? LetStmt::make(name, widened(describe_buffer(argument), ranges), body)
                                     : body;
  }
  const Type as_used = widened(Variable::make(parameter.type(), parameter.name()), ranges).type();
  const Expr value = cast(as_used, widened(argument.value, ranges));
  return LetStmt::make(parameter.name(), dividing_naturally(value), body);
}

// Halide's GPU runtime owns buffers, a context and a stream. Ours are the caller's, so only the launches
// remain. The driver reads a buffer argument from the start of its halide_buffer_t, which is the device's
// address.
class KeepOnlyLaunches : public IRMutator {
  using IRMutator::visit;
  Expr visit(const Call* call) override {
    const std::string& name = call->name;
    if (name == "halide_cuda_run" || name == "halide_opencl_run") {
      enum : uint8_t { entry = 1, blocks = 2, threads = 5, shared_bytes = 8, values = 10 };
      const std::vector<Expr>& given = call->args;
      return call_runtime("tilesmith_launch", {source_, given[entry], given[blocks], given[threads],
                                               given[shared_bytes], given[values]});
    }
    if (name.ends_with("_initialize_kernels")) source_ = call->args[1];
    const bool is_bookkeeping = name.starts_with("halide_") || name.ends_with("_dirty") ||
                                call->is_intrinsic(Call::register_destructor);
    return is_bookkeeping ? make_zero(call->type) : IRMutator::visit(call);
  }

  Expr source_;
};

class CallBefore : public IRMutator {
 public:
  CallBefore(std::string output, Expr call) : output_(std::move(output)), call_(std::move(call)) {}

 private:
  using IRMutator::visit;
  Stmt visit(const ProducerConsumer* node) override {
    return node->is_producer && node->name == output_ ? Block::make(Evaluate::make(call_), node)
                                                      : IRMutator::visit(node);
  }

  std::string output_;
  Expr call_;
};

Target without_gpu(Target target) {
  target.set_features({Target::CUDA, Target::CUDACapability75, Target::OpenCL, Target::CLDoubles}, false);
  return target;
}

Module lower_function(const std::string& name, Steps steps, const Arguments& given, const Target& target) {
  std::vector<Arguments::Argument> arguments = given.all();
  std::vector<Argument> declared;
  declared.reserve(arguments.size());
  for (const auto& [parameter, value] : arguments) {
    declared.emplace_back(parameter.name(),
                          parameter.is_buffer() ? Argument::InputBuffer : Argument::InputScalar,
                          parameter.type(), parameter.dimensions(), ArgumentEstimates());
  }
  const bool has_outputs = !steps.outputs.empty();
  if (!has_outputs) {
    Func nothing("nothing");
    nothing() = undef<float>();
    steps.outputs.push_back({nothing, make_zero(Handle())});
  }
  std::vector<Func> outputs;
  for (const auto& [func, address] : steps.outputs) {
    outputs.push_back(func);
    arguments.push_back({func.output_buffer().parameter(), address});
  }
  Ranges ranges;
  ranges.set_containing_scope(&given.ranges());
  ranges.push(run_time_zero, ConstantInterval::single_point(0));
  const auto in_32_bits = [&](const Expr& value) { return cast<int32_t>(widened(value, ranges)); };
  Pipeline pipeline(outputs);
  add_passes(pipeline, target, steps.views, ranges);
  Module module = pipeline.compile_to_module(declared, name, target, LinkageType::External);

  LoweredFunc& function = module.functions().back();
  if (target.has_gpu_feature()) function.body = KeepOnlyLaunches().mutate(function.body);
  if (steps.call.defined())
    function.body = has_outputs
                        ? CallBefore(outputs.back().name(), in_32_bits(steps.call)).mutate(function.body)
                        : Evaluate::make(in_32_bits(steps.call));
  if (steps.threads.defined()) {
    const Stmt set = Store::make("__user_context", in_32_bits(steps.threads),
                                 static_cast<int>(offsetof(Scratch, threads) / sizeof(int)), Parameter(),
                                 const_true(), ModulusRemainder());
    function.body = Block::make(set, function.body);
  }
  for (const Arguments::Argument& argument : arguments | std::views::reverse) {
    function.body = argument.parameter.name() == steps.round_counter
                        ? counted_loop(steps.round_counter, in_32_bits(argument.value), function.body)
                        : bind(argument, function.body, ranges);
  }
  function.body = LetStmt::make(run_time_zero, opaque_zero(), function.body);
  function.body = LetStmt::make("key", call_member(Handle(), offsetof(KernelCall, key)), function.body);
  const auto pointer = [](const char* argument) {
    return LoweredArgument(argument, Argument::InputScalar, Handle(), 0, ArgumentEstimates());
  };
  function.args = {pointer("__user_context"), pointer("call")};
  // The GPU's code is now a constant, and what remains is for the host alone.
  Module host(name, without_gpu(target));
  for (const Buffer<>& buffer : module.buffers()) host.append(buffer);
  for (const LoweredFunc& own : module.functions()) host.append(own);
  return host;
}

}  // namespace

Module lowered(const Program& program, const std::string& symbol) {
  const auto& [arguments, sizes, pack, run, target] = program;
  return link_modules(symbol, {lower_function(symbol + "_sizes", sizes, arguments, without_gpu(target)),
                               lower_function(symbol + "_pack", pack, arguments, without_gpu(target)),
                               lower_function(symbol + "_run", run, arguments, target)});
}

void compile_portably(const Module& module, std::map<OutputFileType, std::string> outputs) {
  if (!module.target().has_feature(Target::AVX512_Zen4)) {
    module.compile(outputs);
    return;
  }
  const TemporaryFile listing("kernel", ".s");
  outputs.try_emplace(OutputFileType::assembly, listing.pathname());
  module.compile(outputs);
  const std::vector<char> assembly = read_entire_file(outputs[OutputFileType::assembly]);
  for (const std::string_view instruction : {"\textrq", "\tinsertq", "\tmovnts"}) {
    if (!std::ranges::search(assembly, instruction).empty())
      reject("LLVM chose {}, which only AMD's CPUs have", instruction.substr(1));
  }
}

}  // namespace tilesmith
