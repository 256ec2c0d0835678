#include "runtime/api/context.h"

#include <cstdio>

#include "runtime/cpu.h"
#include "runtime/dispatch.h"
#include "runtime/execute.h"

using namespace tilesmith;

const KernelEntry& ts_context::kernel_for(const Problem& problem) const {
  return choose_kernel(library_kernels, problem, isa, threads);
}

void ts_context::run(const Kernel& kernel, const Problem& problem, KernelCall call) {
  call.key = &problem.key;
  call.alpha = problem.alpha;
  call.beta = problem.beta;
  call.threads = threads;
  const KernelSizes sizes = sizes_of(kernel, problem.key, threads);
  if (const int64_t needed = workspace_bytes(sizes, threads); needed > workspace.size()) {
    workspace = Memory();  // So that the old and the new never exist together.
    workspace = Memory(needed);
  }
  run_kernel(kernel, call, sizes, workspace.data());
}

ts_status ts_context::fail(ts_status status, const char* message) noexcept {
  std::snprintf(error.data(), error.size(), "%s", message);
  return status;
}

ts_status ts_context_create(ts_context** context) {
  if (context == nullptr) return TS_INVALID_ARGUMENT;
  *context = nullptr;
  std::unique_ptr<ts_context> created(new (std::nothrow) ts_context);
  if (!created) return TS_OUT_OF_MEMORY;
  const ts_status status = guarded(created.get(), [&] {
    created->threads = usable_cpus();
    created->isa = host_isa();
    const char* cap = std::getenv("TILESMITH_MAX_ISA");
    if (cap != nullptr && *cap != '\0') created->isa = std::min(created->isa, parse_isa(cap));
  });
  if (status == TS_OK) *context = created.release();
  return status;
}

ts_status ts_context_set_threads(ts_context* context, int threads) {
  return guarded(context, [&] {
    if (threads < 0 || threads > max_threads)
      reject("threads must be from 0 to {}, not {}", max_threads, threads);
    context->threads = threads == 0 ? usable_cpus() : threads;
  });
}

const char* ts_context_error(const ts_context* context) {
  return context == nullptr ? "the context is NULL" : context->error.data();
}

void ts_context_destroy(ts_context* context) { delete context; }
