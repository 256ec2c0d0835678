#include "runtime/api/context.h"

#include <cstdio>

#include "runtime/cpu.h"
#include "runtime/dispatch.h"
#include "runtime/execute.h"

using namespace tilesmith;

const KernelEntry& ts_context::kernel_for(const Problem& problem) const {
  return choose_kernel(library_kernels, problem, is_on_gpu(problem.key) ? Isa::cuda : isa, threads);
}

void ts_context::run(const Kernel& kernel, const Problem& problem, KernelCall call) {
  call.key = &problem.key;
  call.alpha = problem.alpha;
  call.beta = problem.beta;
  call.act_values = problem.act_values;
  call.threads = threads;
  const KernelSizes sizes = sizes_of(kernel, problem.key, threads);
  if (is_on_gpu(problem.key)) {
    gpus[cuda::current_context().id].run(kernel, call, sizes, stream);
    return;
  }
  if (const int64_t needed = workspace_bytes(sizes, threads); needed > workspace.size()) {
    workspace = Memory();  // So that the old and the new never exist together.
    workspace = Memory(needed);
  }
  run_kernel(kernel, call, sizes, workspace.data());
}

void ts_context::scale_output(const Problem& problem, void* out) {
  if (problem.beta == 1) return;
  const auto scale = [this, &problem, out](const Rows& rows) {
    const float beta = problem.beta;
    float* first = static_cast<float*>(out) + rows.first;
    if (is_on_gpu(problem.key)) {
      gpus[cuda::current_context().id].cublas().scale(first, rows.count, rows.length, rows.pitch, beta, stream);
      return;
    }
    for (int64_t row = 0; row < rows.count; ++row) {
      for (float& value : std::span(first + row * rows.pitch, rows.length))
        value = beta == 0 ? 0 : beta * value;
    }
  };
  // By reference, so that the std::function allocates nothing.
  operation_of(problem.key).visit_output(problem.key, std::cref(scale));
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
    if (cap != nullptr && *cap != '\0' && can_run(created->isa, parse_isa(cap))) created->isa = parse_isa(cap);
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

ts_status ts_context_set_device(ts_context* context, ts_device device) {
  return guarded(context, [&] {
    if (device != TS_DEVICE_CPU && device != TS_DEVICE_CUDA)
      reject("device is {}, which is no ts_device", static_cast<int>(device));
    if (device == TS_DEVICE_CUDA) cuda::driver();
    context->device = device == TS_DEVICE_CUDA ? on_cuda : on_cpu;
  });
}

ts_status ts_context_set_stream(ts_context* context, void* stream) {
  return guarded(context, [&] { context->stream = stream; });
}

const char* ts_context_error(const ts_context* context) {
  return context == nullptr ? "the context is NULL" : context->error.data();
}

void ts_context_destroy(ts_context* context) { delete context; }
