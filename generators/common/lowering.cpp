#include "generators/common/lowering.h"

#include <ranges>

#include "generators/common/passes.h"
#include "runtime/kernel.h"

namespace tilesmith {

using namespace Halide;
using namespace Halide::Internal;

namespace {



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

}  // namespace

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
  add_passes(pipeline, target);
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
