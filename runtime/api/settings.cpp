// The calls that create a context, set it up and ask about it.
#include <cstdio>

#include "runtime/api/context.h"
#include "runtime/cpu.h"
#include "runtime/host_openmp.h"

using namespace tilesmith;

namespace {

Device checked_device(ts_device device) {
  return static_cast<Device>(checked_choice("device", device, "ts_device", TS_DEVICE_CPU, TS_DEVICE_CUDA));
}

void update_watch(ts_context& context) { context.is_watched = context.log || context.queried_bytes; }

}  // namespace

ts_status ts_context_create(ts_context** context) {
  if (context == nullptr) return TS_INVALID_POINTER;
  *context = nullptr;
  std::unique_ptr<ts_context> created(new (std::nothrow) ts_context);
  if (!created) return TS_OUT_OF_MEMORY;
  ts_status status = guarded(created.get(), __func__, [&] {
    host_openmp::find();
    created->threads = usable_cpus();
    created->isa = host_features();
    const char* cap = std::getenv("TILESMITH_MAX_ISA");
    if (cap != nullptr && *cap != '\0' && can_run(created->isa, parse_isa(cap))) created->isa = parse_isa(cap);
  });
  if (status != TS_OK) return status;
  // It names files to write, which a set-user-ID program must not take from its caller.
  status = ts_context_set_log(created.get(), secure_getenv("TILESMITH_LOG"));
  if (status == TS_OK) {
    *context = created.release();
  } else {
    std::fprintf(stderr, "tilesmith: TILESMITH_LOG: %s\n",
                 created->error.data());  // No context is left to ask.
  }
  return status;
}

ts_status ts_context_set_threads(ts_context* context, int threads) {
  return guarded(context, __func__, [&] {
    if (threads < 0 || threads > max_threads)
      reject("threads must be from 0 to {}, not {}", max_threads, threads);
    context->threads = threads == 0 ? usable_cpus() : threads;
  });
}

ts_status ts_context_set_device(ts_context* context, ts_device device) {
  return guarded(context, __func__, [&] {
    if (checked_device(device) == on_cuda) cuda::driver();
    context->device = checked_device(device);
  });
}

ts_status ts_context_set_stream(ts_context* context, void* stream) {
  return guarded(context, __func__, [&] { context->stream = stream; });
}

ts_status ts_context_set_thread_pool(ts_context* context, ts_run_tasks run, void* pool) {
  return guarded(context, __func__,
                 [&] { context->pool = run == nullptr ? context->team.pool() : ThreadPool{run, pool}; });
}

ts_status ts_context_set_workspace(ts_context* context, ts_device device, void* memory, size_t bytes) {
  return guarded(context, __func__, [&] { context->workspace.supply(checked_device(device), memory, bytes); });
}

ts_status ts_context_begin_workspace_query(ts_context* context) {
  return guarded(context, __func__, [&] {
    if (context->queried_bytes) reject("a workspace query has already begun");
    context->queried_bytes = 0;
    update_watch(*context);
  });
}

ts_status ts_context_end_workspace_query(ts_context* context, size_t* bytes) {
  return guarded(context, __func__, [&] {
    if (!context->queried_bytes) reject("no workspace query has begun");
    require(bytes, "bytes");
    *bytes = *context->queried_bytes;
    context->queried_bytes.reset();
    update_watch(*context);
  });
}

ts_status ts_context_set_log(ts_context* context, const char* layers) {
  return guarded(context, __func__, [&] {
    context->log = layers == nullptr || *layers == '\0' ? std::nullopt : std::optional(Log(layers));
    update_watch(*context);
  });
}

ts_status ts_context_singular(const ts_context* context, int64_t* matrix, int64_t* index) {
  if (context == nullptr) return TS_INVALID_CONTEXT;
  if (matrix == nullptr || index == nullptr) return TS_INVALID_POINTER;
  const bool has_zero = context->first_zero != no_zero;
  *matrix = has_zero ? item_of(context->first_zero) : -1;
  *index = has_zero ? index_of(context->first_zero) : -1;
  return TS_OK;
}

const char* ts_context_error(const ts_context* context) {
  return context == nullptr ? "the context is NULL" : context->error.data();
}

void ts_context_destroy(ts_context* context) { delete context; }
