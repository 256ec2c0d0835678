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
  unsigned long long cuda_context = 0;
};

namespace {

void forbid(const void* pointer, std::string_view name, const Problem& problem) {
  if (pointer != nullptr) reject("{} must be NULL: {} takes none", name, operation_of(problem.key).name);
}

void check_operand(const void* pointer, std::string_view name, int64_t elements, const Problem& problem) {
  elements == 0 ? forbid(pointer, name, problem) : require(pointer, name);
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

}  // namespace

ts_status ts_plan_create(ts_context* context, const char* problem, const void* weights, const void* bias,
                         ts_plan** plan) {
  if (plan != nullptr) *plan = nullptr;
  return guarded(context, [&] {
    require(problem, "problem");
    require(static_cast<void*>(plan), "plan");
    auto created = std::make_unique<ts_plan>();
    const Key& key = (created->problem = parse_problem(problem)).key;
    created->operands = operands_of(key);
    check_operand(weights, "weights", created->operands.weights, created->problem);
    if (created->operands.bias == 0) forbid(bias, "bias", created->problem);

    if (is_on_gpu(key)) created->cuda_context = cuda::current_context().id;
    created->entry = &context->kernel_for(created->problem);
    const Kernel& kernel = created->entry->kernel;
    created->packed_bytes = sizes_of(kernel, key, context->threads).packed_bytes;
    Memory packed(created->packed_bytes);
    pack_weights(kernel, key, weights, packed.data());
    created->weights = move_to_device(key, std::move(packed));

    Memory biases(created->operands.bias * int64_t{sizeof(float)});
    std::fill_n(biases.data(), biases.size(), std::byte{0});
    if (bias != nullptr) std::copy_n(static_cast<const std::byte*>(bias), biases.size(), biases.data());
    created->bias = move_to_device(key, std::move(biases));
    *plan = created.release();
  });
}

ts_status ts_plan_run(ts_context* context, const ts_plan* plan, const ts_args* args) {
  return guarded(context, [&] {
    require(plan, "plan");
    require(args, "args");
    require(args->out, "args.out");
    const Problem& problem = plan->problem;
    forbid(args->residual, "args.residual", problem);
    if (problem.alpha == 0) {
      context->scale_output(problem, args->out);
      return;
    }
    check_operand(args->x, "args.x", plan->operands.x, problem);
    check_operand(args->y, "args.y", plan->operands.y, problem);
    if (is_on_gpu(problem.key) && plan->weights && plan->cuda_context != cuda::current_context().id) {
      reject("the plan's weights are in another CUDA context than the current one");
    }
    context->run(plan->entry->kernel, problem,
                 {.x = args->x,
                  .y = args->y,
                  .out = args->out,
                  .weights = plan->weights.get(),
                  .bias = plan->bias.get()});
  });
}

const char* ts_plan_kernel(const ts_plan* plan) { return plan == nullptr ? "" : plan->entry->description; }

size_t ts_plan_packed_bytes(const ts_plan* plan) { return plan == nullptr ? 0 : plan->packed_bytes; }

size_t ts_plan_workspace_bytes(const ts_context* context, const ts_plan* plan) {
  if (context == nullptr || plan == nullptr) return 0;
  return workspace_bytes(sizes_of(plan->entry->kernel, plan->problem.key, context->threads), context->threads);
}

void ts_plan_destroy(ts_plan* plan) { delete plan; }
