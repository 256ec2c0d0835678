#include "generators/common/lowering.h"

#include <ranges>

#include "runtime/kernel.h"

namespace tilesmith {

using namespace Halide;
using namespace Halide::Internal;

namespace {

constexpr const char* prefetch_marker = "tilesmith_prefetch";

Expr load_member(Type type, const std::string& base, size_t offset) {
  const Type stored = type.is_handle() ? UInt(64) : type;
  const Expr value = Load::make(stored, base, static_cast<int>(offset) / stored.bytes(), Buffer<>(),
                                Parameter(), const_true(), ModulusRemainder());
  return reinterpret(type, value);
}

// LLVM dissolves the halide_buffer_t again, since nothing but inlined accessors reads it.
Expr describe_buffer(const CallArgument& argument) {
  const Parameter& parameter = argument.parameter;
  BufferBuilder builder;
  builder.host = argument.value;
  builder.type = parameter.type();
  builder.dimensions = parameter.dimensions();
  for (int axis = 0; axis < parameter.dimensions(); ++axis) {
    builder.mins.emplace_back(0);
    builder.extents.push_back(parameter.extent_constraint(axis));
    builder.strides.push_back(parameter.stride_constraint(axis));
  }
  return builder.build();
}

Stmt bind(const CallArgument& argument, const Stmt& body) {
  const Parameter& parameter = argument.parameter;
  if (parameter.is_buffer()) {
    const std::string name = parameter.name() + ".buffer";
    return stmt_uses_var(body, name) ? LetStmt::make(name, describe_buffer(argument), body) : body;
  }
  return LetStmt::make(parameter.name(), argument.value, body);
}

// Without masked loads in hardware, LLVM tests each lane. Most vectors are whole, so test for that first.
class PreferWholeLoads : public IRMutator {
  using IRMutator::visit;
  Expr visit(const Load* load) override {
    if (is_const_one(load->predicate) || load->type.is_scalar()) return IRMutator::visit(load);
    const Expr whole = Load::make(load->type, load->name, load->index, load->image, load->param,
                                  const_true(load->type.lanes()), load->alignment);
    return Call::make(load->type, Call::if_then_else,
                      {VectorReduce::make(VectorReduce::And, load->predicate, 1), whole, load},
                      Call::PureIntrinsic);
  }
};

// Halide's own prefetch is non-temporal, which keeps the data out of the outer caches for the next call too.
class LowerPrefetches : public IRMutator {
  using IRMutator::visit;
  Expr visit(const Call* call) override {
    if (call->name != prefetch_marker) return IRMutator::visit(call);
    const Expr value = mutate(call->args[0]);
    const auto* repeated = call->args[1].as<Broadcast>();
    const auto* load = (repeated == nullptr ? call->args[1] : repeated->value).as<Load>();
    if (load == nullptr) return value;
    const Expr address = reinterpret<int64_t>(Variable::make(Handle(), load->name)) +
                         cast<int64_t>(load->index) * load->type.bytes();
    constexpr int for_reading = 0;
    constexpr int second_level = 2;
    constexpr int as_data = 1;
    const Expr prefetch =
        Call::make(Int(32), "llvm.prefetch.p0",
                   {reinterpret(Handle(), address), for_reading, second_level, as_data}, Call::Extern);
    return Call::make(call->type, Call::return_second, {prefetch, value}, Call::PureIntrinsic);
  }
};

}  // namespace

Expr prefetching(const Expr& value, const Expr& element) {
  return Call::make(value.type(), prefetch_marker, {value, element}, Call::PureExtern);
}

Expr call_member(Type type, size_t offset) { return load_member(type, "call", offset); }

Expr key_field(int field) { return load_member(Int(32), "key", field * sizeof(int32_t)); }

Module lower_to_kernel_function(const std::string& name, const Func& output,
                                std::vector<CallArgument> arguments, const Target& target) {
  std::vector<Argument> declared;
  declared.reserve(arguments.size());
  for (const auto& [parameter, value] : arguments) {
    declared.emplace_back(parameter.name(),
                          parameter.is_buffer() ? Argument::InputBuffer : Argument::InputScalar,
                          parameter.type(), parameter.dimensions(), ArgumentEstimates());
  }
  Pipeline pipeline(output);
  pipeline.add_custom_lowering_pass(new LowerPrefetches);
  if (!target.has_feature(Target::AVX)) pipeline.add_custom_lowering_pass(new PreferWholeLoads);
  Module module = pipeline.compile_to_module(declared, name, target, LinkageType::External);

  arguments.push_back({output.output_buffer().parameter(), call_member(Handle(), offsetof(KernelCall, out))});
  LoweredFunc& function = module.functions().back();
  for (const CallArgument& argument : arguments | std::views::reverse)
    function.body = bind(argument, function.body);
  function.body = LetStmt::make("key", call_member(Handle(), offsetof(KernelCall, key)), function.body);
  const auto pointer = [](const char* argument) {
    return LoweredArgument(argument, Argument::InputScalar, Handle(), 0, ArgumentEstimates());
  };
  function.args = {pointer("__user_context"), pointer("call")};
  return module;
}

}  // namespace tilesmith
