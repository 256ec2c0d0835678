#include <algorithm>

#include "runtime/api/context.h"
#include "runtime/execute.h"
#include "runtime/problem/text.h"

using namespace tilesmith;

struct ts_plan {
  Problem problem;
  Operands operands;
  const KernelEntry* entry = nullptr;
  int64_t packed_bytes = 0;
  // Each is in the memory of the problem's device.
  std::shared_ptr<const void> weights;
  std::shared_ptr<const void> bias;
  std::shared_ptr<const void> zeros;  // The inputs, where alpha = 0 and an ending still needs a kernel.
  unsigned long long cuda_context = 0;
};

namespace {

void forbid(const void* pointer, std::string_view name, const Problem& problem) {
  if (pointer != nullptr) reject("{} must be NULL: '{}' takes none", name, to_text(problem));
}

void check_operand(const void* pointer, std::string_view name, bool is_taken, const Problem& problem) {
  is_taken ? require(pointer, name) : forbid(pointer, name, problem);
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
std::shared_ptr<const void> copy_to_device(const Key& key, const void* values, int64_t floats) {
  Memory copy(floats * int64_t{sizeof(float)});
  std::fill_n(copy.data(), copy.size(), std::byte{0});
  if (values != nullptr) std::copy_n(static_cast<const std::byte*>(values), copy.size(), copy.data());
  return move_to_device(key, std::move(copy));
}

}  // namespace

ts_status ts_plan_create(ts_context* context, const char* problem, const void* weights, const void* bias,
                         ts_plan** plan) {
  if (plan != nullptr) *plan = nullptr;
  return guarded(context, [&] {
    require(problem, "problem");
    require(static_cast<void*>(plan), "plan");
    auto created = std::make_unique<ts_plan>();
    Key& key = (created->problem = parse_problem(problem)).key;
    created->operands = operands_of(key);
    check_operand(weights, "weights", created->operands.weights != 0, created->problem);
    if (created->operands.bias == 0) forbid(bias, "bias", created->problem);

    if (is_on_gpu(key)) created->cuda_context = cuda::current_context().id;
    if (created->problem.alpha == 0 && has_ending(key)) {
      key = operation_of(key).without_inputs(key);
      created->zeros = copy_to_device(key, nullptr, std::max(operands_of(key).x, operands_of(key).y));
    }
    created->entry = &context->kernel_for(created->problem);
    const Kernel& kernel = created->entry->kernel;
    created->packed_bytes = sizes_of(kernel, key, context->threads).packed_bytes;
    Memory packed(created->packed_bytes);
    pack_weights(kernel, key, weights, packed.data());
    created->weights = move_to_device(key, std::move(packed));

    created->bias = copy_to_device(key, bias, created->operands.bias);
    *plan = created.release();
  });
}

ts_status ts_plan_run(ts_context* context, const ts_plan* plan, const ts_args* args) {
  return guarded(context, [&] {
    require(plan, "plan");
    require(args, "args");
    require(args->out, "args.out");
    const Problem& problem = plan->problem;
    check_operand(args->residual, "args.residual", problem.key[residual_field] != no_residual, problem);
    const void* zeros = plan->zeros.get();
    if (problem.alpha != 0) {
      check_operand(args->x, "args.x", plan->operands.x != 0, problem);
      check_operand(args->y, "args.y", plan->operands.y != 0, problem);
    } else if (zeros == nullptr) {
      context->scale_output(problem, args->out);
      return;
    }
    if (is_on_gpu(problem.key) && (plan->weights || plan->bias || plan->zeros) &&
        plan->cuda_context != cuda::current_context().id) {
      reject("the plan's weights are in another CUDA context than the current one");
    }
    context->run(plan->entry->kernel, problem,
                 {.x = zeros == nullptr ? args->x : zeros,
                  .y = zeros == nullptr ? args->y : zeros,
                  .out = args->out,
                  .weights = plan->weights.get(),
                  .bias = plan->bias.get(),
                  .residual = args->residual});
  });
}

const char* ts_plan_kernel(const ts_plan* plan) { return plan == nullptr ? "" : plan->entry->description; }

size_t ts_plan_packed_bytes(const ts_plan* plan) { return plan == nullptr ? 0 : plan->packed_bytes; }

size_t ts_plan_workspace_bytes(const ts_context* context, const ts_plan* plan) {
  if (context == nullptr || plan == nullptr) return 0;
  return workspace_bytes(sizes_of(plan->entry->kernel, plan->problem.key, context->threads), context->threads);
}

void ts_plan_destroy(ts_plan* plan) { delete plan; }
