#include "runtime/api/context.h"

#include <cstdio>

#include "runtime/cpu.h"
#include "runtime/dispatch.h"
#include "runtime/problem/element.h"

using namespace tilesmith;

namespace {

template <typename Element>
void scale_rows(Element* out, const Rows& rows, Element beta) {
  for (int64_t row = 0; row < rows.count; ++row) {
    for (Element& value : std::span(out + rows.first + row * rows.pitch, rows.length))
      value = beta == Element{0} ? Element{0} : beta * value;
  }
}

}  // namespace

void tilesmith::reject_null(const char* name) { reject("{} is NULL", name); }

Binding ts_context::bind(const Problem& problem, int thread_count) const {
  const KernelEntry& entry =
      choose_kernel(library_kernels, problem, is_on_gpu(problem.key) ? Isa::cuda : isa, thread_count);
  return {problem, &entry, thread_count, sizes_of(entry.kernel, problem.key, thread_count)};
}

std::byte* ts_context::reserve_workspace(int64_t bytes) {
  if (bytes > workspace.size()) {
    workspace = Memory();  // So that the old and the new never exist together.
    workspace = Memory(bytes);
  }
  return workspace.data();
}

void ts_context::prepare_and_run(const Kernel& kernel, const KernelCall& call) {
  const KernelSizes sizes = sizes_of(kernel, *call.key, threads);
  if (is_on_gpu(*call.key)) {
    gpu().run(kernel, call, sizes, stream);
  } else {
    run_kernel(kernel, call, sizes, reserve_workspace(workspace_bytes(sizes, threads)));
  }
}

void ts_context::scale_output(const Problem& problem, void* out) {
  if (problem.beta == 1.0) return;
  const auto scale = [this, &problem, out](const Rows& rows) {
    const Key& key = problem.key;
    if (is_on_gpu(key)) {
      gpu().cublas().scale(key[type_field], static_cast<std::byte*>(out) + rows.first * element_bytes(key),
                           rows.count, rows.length, rows.pitch, problem.beta, stream);
      return;
    }
    with_element_type(key[type_field], [&]<typename Element>(Element) {
      scale_rows(static_cast<Element*>(out), rows, narrowed<Element>(problem.beta));
    });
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
