#include <algorithm>

#include "runtime/api/context.h"
#include "runtime/execute.h"
#include "runtime/problem/text.h"

using namespace tilesmith;

struct ts_plan {
  Problem problem;
  Operands operands;
  const KernelEntry* entry = nullptr;
  Memory weights;
  std::vector<float> bias;
};

namespace {

void forbid(const void* pointer, std::string_view name, const Problem& problem) {
  if (pointer != nullptr) reject("{} must be NULL: {} takes none", name, operation_of(problem.key).name);
}

void check_operand(const void* pointer, std::string_view name, int64_t elements, const Problem& problem) {
  elements == 0 ? forbid(pointer, name, problem) : require(pointer, name);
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

    created->entry = &context->kernel_for(created->problem);
    const Kernel& kernel = created->entry->kernel;
    created->weights = Memory(sizes_of(kernel, key, context->threads).packed_bytes);
    pack_weights(kernel, key, weights, created->weights.data());
    created->bias.resize(created->operands.bias);
    if (bias != nullptr)
      std::copy_n(static_cast<const float*>(bias), created->bias.size(), created->bias.begin());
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
      operation_of(problem.key).scale_output(problem.key, problem.beta, static_cast<float*>(args->out));
      return;
    }
    check_operand(args->x, "args.x", plan->operands.x, problem);
    check_operand(args->y, "args.y", plan->operands.y, problem);
    context->run(plan->entry->kernel, problem,
                 {.x = args->x,
                  .y = args->y,
                  .out = args->out,
                  .weights = plan->weights.data(),
                  .bias = plan->bias.data()});
  });
}

const char* ts_plan_kernel(const ts_plan* plan) { return plan == nullptr ? "" : plan->entry->description; }

size_t ts_plan_packed_bytes(const ts_plan* plan) { return plan == nullptr ? 0 : plan->weights.size(); }

size_t ts_plan_workspace_bytes(const ts_context* context, const ts_plan* plan) {
  if (context == nullptr || plan == nullptr) return 0;
  return workspace_bytes(sizes_of(plan->entry->kernel, plan->problem.key, context->threads), context->threads);
}

void ts_plan_destroy(ts_plan* plan) { delete plan; }
