#include <algorithm>
#include <atomic>
#include <cstring>

#include "runtime/api/weights.h"
#include "runtime/problem/range.h"
#include "runtime/problem/text.h"

using namespace tilesmith;

struct ts_plan {
  Binding binding;  // For a range, its kernel serves every size, and packed the weights.
  PerOperand<int64_t> bytes;
  bool is_ordinary = false;  // On the CPU, alpha is not 0, no size varies, and there is no `z`.
  Problem problem;           // As it was asked for.
  Isa isa = Isa::baseline;
  int64_t id = 0;  // Unlike its address, no later plan's.
  // Each is in the memory of the problem's device.
  std::shared_ptr<const void> weights;
  std::shared_ptr<const void> bias;
  std::shared_ptr<const void> zeros;  // The inputs, where alpha = 0 and a kernel is still needed.
  unsigned long long cuda_context = 0;

  [[nodiscard]] bool runs_kernel() const { return binding.problem.alpha != 0.0 || zeros; }
};

namespace {

void forbid(const void* pointer, const char* name, const Problem& problem) {
  if (pointer != nullptr)
    throw Error(TS_INVALID_POINTER, fmt::format("{} must be NULL: '{}' takes none", name, to_text(problem)));
}

void check_operand(const void* pointer, const char* name, bool is_taken, const Problem& problem) {
  is_taken ? require(pointer, name) : forbid(pointer, name, problem);
}

void check_size(int64_t size, const char* name, const Problem& ranged) {
  if (size < least_of(ranged) || size > most_of(ranged))
    throw Error(TS_INVALID_SIZE,
                fmt::format("{} is {}, outside the range of '{}'", name, size, to_text(ranged)));
}

std::shared_ptr<const void> move_to_device(const Key& key, Memory host) {
  if (!is_on_gpu(key)) {
    const auto kept = std::make_shared<Memory>(std::move(host));
    return {kept, kept->data()};
  }
  cuda::Owned device = cuda::allocate(host.size());
  cuda::upload(device.get(), host.data(), host.size());
  return device;
}

// Zeros, unless there are `values`.
std::shared_ptr<const void> copy_to_device(const Key& key, const void* values, int64_t bytes) {
  Memory copy(bytes);
  std::fill_n(copy.data(), copy.size(), std::byte{0});
  if (values != nullptr) std::copy_n(static_cast<const std::byte*>(values), copy.size(), copy.data());
  return move_to_device(key, std::move(copy));
}

Problem as_run(const Problem& problem) {
  return problem.alpha == 0.0 ? on_zeros(problem).value_or(problem) : problem;
}

Binding bind_size(const ts_plan& plan, int32_t size) {
  const Binding& whole = plan.binding;
  return new_binding(as_run(at_size(plan.problem, size)), plan.isa, whole.threads,
                     whole.sizes.packed_bytes == 0 ? nullptr : whole.entry);
}

// A caller's ts_args may end before `size`, so only a range's plan may read it.
const Binding& binding_for(ts_context& context, const ts_plan& plan, const ts_args& args) {
  if (!has_range(plan.problem)) return plan.binding;
  check_size(args.size, "args.size", plan.problem);
  return context.recall({-1, plan.id, args.size},
                        [&] { return bind_size(plan, static_cast<int32_t>(args.size)); });
}

[[gnu::always_inline]] inline void run(ts_context& context, const ts_plan& plan, const Binding& binding,
                                       const ts_args& args) {
  const Problem& problem = binding.problem;
  KernelCall call{.operands = {args.x, args.y, args.out, args.residual, plan.weights.get(), plan.bias.get(),
                               args.z, args.mask},
                  .alpha = problem.alpha,
                  .beta = problem.beta,
                  .act_values = problem.act_values};
  context.run(binding, call);
}

[[gnu::noinline]] void check_and_run(ts_context& context, const ts_plan& plan, const ts_args& given) {
  const Binding& binding = binding_for(context, plan, given);
  const Problem& problem = binding.problem;
  ts_args args{given.x, given.y, given.out, given.residual};
  if (context.queried_bytes) {
    if (plan.runs_kernel()) run(context, plan, binding, args);
    return;
  }
  require(args.out, "args.out");
  check_operand(args.residual, "args.residual", problem.key[residual_field] != no_residual, problem);
  if (problem.alpha != 0.0) {
    check_operand(args.x, "args.x", plan.bytes[Operand::x] != 0, problem);
    check_operand(args.y, "args.y", plan.bytes[Operand::y] != 0, problem);
    if (plan.bytes[Operand::z] != 0) {
      require(args.z = given.z, "args.z");
      check_operand(args.mask = given.mask, "args.mask", plan.bytes[Operand::mask] != 0, problem);
    }
    if (args.x == args.out) check_in_place(problem.key);
  } else if (plan.zeros) {
    args.x = args.y = plan.zeros.get();
  } else {
    if (context.admits_without_kernel("alpha is 0")) context.scale_output(problem, args.out);
    return;
  }
  if (is_on_gpu(problem.key) && (plan.weights || plan.bias || plan.zeros) &&
      plan.cuda_context != cuda::current_context().id) {
    reject("the plan's weights are in another CUDA context than the current one");
  }
  run(context, plan, binding, args);
}

void create_plan(const ts_context& context, const char* problem, const void* weights, ts_weights* shared,
                 const void* bias, ts_plan** plan) {
  require(problem, "problem");
  require(static_cast<void*>(plan), "plan");
  auto created = std::make_unique<ts_plan>();
  static std::atomic<int64_t> plans = 0;
  created->id = ++plans;
  created->isa = context.isa;
  const Problem& parsed = created->problem = parse_problem(problem);
  const Key& key = parsed.key;
  created->bytes = operand_bytes(key);
  check_operand(weights, "weights", created->bytes[Operand::weights] != 0, parsed);
  if (created->bytes[Operand::bias] == 0) forbid(bias, "bias", parsed);

  created->is_ordinary =
      !is_on_gpu(key) && parsed.alpha != 0.0 && !has_range(parsed) && created->bytes[Operand::z] == 0;
  if (is_on_gpu(key)) created->cuda_context = cuda::current_context().id;
  // Without inputs there are no weights, and each size may have any kernel.
  const bool runs_on_zeros = parsed.alpha == 0.0 && on_zeros(parsed);
  const Binding& binding = created->binding =
      new_binding(as_run(runs_on_zeros && has_range(parsed) ? at_size(parsed, most_of(parsed)) : parsed),
                  context.isa, context.threads);
  if (runs_on_zeros) {
    const auto unread = operand_bytes(binding.problem.key);
    created->zeros = copy_to_device(key, nullptr, std::max(unread[Operand::x], unread[Operand::y]));
  }
  if (shared != nullptr && !is_on_gpu(key) && !runs_on_zeros) {
    const std::shared_ptr<const Memory> form = shared->form_for(binding);
    created->weights = {form, form->data()};
  } else {
    created->weights = move_to_device(key, packed_for(binding, weights));
  }
  created->bias = copy_to_device(key, bias, created->bytes[Operand::bias]);
  *plan = created.release();
}

}  // namespace

ts_status ts_plan_create(ts_context* context, const char* problem, const void* weights, const void* bias,
                         ts_plan** plan) {
  if (plan != nullptr) *plan = nullptr;
  return guarded(context, __func__, [&] { create_plan(*context, problem, weights, nullptr, bias, plan); });
}

ts_status ts_plan_create_shared(ts_context* context, const char* problem, ts_weights* weights, const void* bias,
                                ts_plan** plan) {
  if (plan != nullptr) *plan = nullptr;
  return guarded(context, __func__, [&] {
    create_plan(*context, problem, weights == nullptr ? nullptr : weights->values, weights, bias, plan);
  });
}

ts_status ts_plan_run(ts_context* context, const ts_plan* plan, const ts_args* args) {
  return guarded(context, __func__, [&] {
    require(plan, "plan");
    require(args, "args");
    // A tiny product would notice the cost of anything more.
    const bool has_residual = plan->binding.problem.key[residual_field] != no_residual;
    if (plan->is_ordinary && args->x != nullptr && args->out != nullptr && args->x != args->out &&
        (args->y != nullptr) == (plan->bytes[Operand::y] != 0) && (args->residual != nullptr) == has_residual)
        [[likely]] {
      run(*context, *plan, plan->binding, {args->x, args->y, args->out, args->residual});
    } else {
      check_and_run(*context, *plan, *args);
    }
  });
}

const char* ts_plan_kernel(const ts_plan* plan) {
  return plan == nullptr ? "" : plan->binding.entry->description;
}

size_t ts_plan_packed_bytes(const ts_plan* plan) {
  return plan == nullptr ? 0 : plan->binding.sizes.packed_bytes;
}

size_t ts_plan_workspace_bytes(const ts_context* context, const ts_plan* plan) try {
  if (context == nullptr || plan == nullptr || !plan->runs_kernel()) return 0;
  const auto bytes_of = [&](const Binding& binding) {
    const Key& key = binding.problem.key;
    return Workspace::to_supply(
        device_of(key),
        workspace_bytes(sizes_of(binding.entry->kernel, key, context->threads), context->threads));
  };
  if (!has_range(plan->problem)) return bytes_of(plan->binding);
  // A smaller size may take more.
  int64_t most = 0;
  for (int32_t size = least_of(plan->problem); size <= most_of(plan->problem); ++size)
    most = std::max(most, bytes_of(bind_size(*plan, size)));
  return most;
} catch (const std::exception&) {  // A size has no kernel, as running it will say.
  return 0;
}

void ts_plan_destroy(ts_plan* plan) { delete plan; }

ts_status ts_describe(ts_context* context, const char* problem, int64_t size, ts_operands* operands) {
  return guarded(context, __func__, [&] {
    require(problem, "problem");
    require(operands, "operands");
    const Problem whole = parse_problem(problem);
    if (size != 0 && !has_range(whole))
      throw Error(TS_INVALID_SIZE, fmt::format("size must be 0: '{}' has no range", to_text(whole)));
    if (size != 0) check_size(size, "size", whole);
    const Key key = size != 0 ? at_size(whole, static_cast<int32_t>(size)).key : whole.key;
    const Tensors tensors = tensors_of(key);
    const ts_operands all{.x = tensors[Operand::x],
                          .y = tensors[Operand::y],
                          .out = tensors[Operand::out],
                          .residual = tensors[Operand::residual],
                          .weights = tensors[Operand::weights],
                          .bias = tensors[Operand::bias],
                          .device = is_on_gpu(key) ? TS_DEVICE_CUDA : TS_DEVICE_CPU,
                          .reads_out = whole.beta == 0.0 ? 0 : 1,
                          .may_be_in_place = may_be_in_place(key) ? 1 : 0,
                          .least_size = least_of(whole),
                          .most_size = has_range(whole) ? most_of(whole) : 0,
                          .z = tensors[Operand::z],
                          .mask = tensors[Operand::mask]};
    std::memcpy(operands, &all, all.z.rank == 0 ? offsetof(ts_operands, z) : sizeof all);
  });
}
