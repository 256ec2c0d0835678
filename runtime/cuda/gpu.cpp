#include "runtime/cuda/gpu.h"

#include <utility>

#include "runtime/execute.h"

namespace tilesmith::cuda {

void Gpu::run(const Kernel& kernel, KernelCall call, const KernelSizes& sizes, Handle stream) {
  // A stream that is being captured into a graph may not wait for work outside it.
  int capture = 0;
  if (sizes.shared_bytes > 0) driver().cuStreamIsCapturing(stream, &capture);
  const bool orders_workspace = sizes.shared_bytes > 0 && capture == 0;
  if (sizes.shared_bytes > workspace_bytes_) {
    if (!workspace_free_) workspace_free_ = make_event(event_without_timing);
    workspace_bytes_ = 0;
    workspace_.reset();
    workspace_ = allocate(sizes.shared_bytes);
    workspace_bytes_ = sizes.shared_bytes;
  } else if (orders_workspace) {
    // The last use may have been on another stream, even one that had this handle and is destroyed.
    driver().cuStreamWaitEvent(stream, workspace_free_.get(), 0);
  }
  call.workspace = workspace_.get();
  stream_ = stream;
  Scratch scratch{.gpu = this};
  kernel.run(&scratch, &call);
  const std::exception_ptr failure = std::exchange(failure_, nullptr);
  if (orders_workspace) driver().cuEventRecord(workspace_free_.get(), stream);
  if (failure) std::rethrow_exception(failure);
}

Cublas& Gpu::cublas() { return cublas_ ? *cublas_ : cublas_.emplace(); }

void Gpu::attempt(const auto& step) noexcept try {
  if (!failure_) step();
} catch (...) {
  failure_ = std::current_exception();
}

Handle Gpu::function(const char* source, const char* name) {
  Handle& function = functions_[{source, name}];
  if (function != nullptr) return function;
  Owned& module = modules_[source];
  if (!module) module = make_owned(driver().cuModuleLoadData, driver().cuModuleUnload, source);
  driver().cuModuleGetFunction(&function, module.get(), name);
  return function;
}

void Gpu::launch(const char* source, const char* name, int blocks, int threads, int shared_bytes,
                 void** arguments) noexcept {
  attempt([&] {
    driver().cuLaunchKernel(function(source, name), blocks, 1, 1, threads, 1, 1, shared_bytes, stream_,
                            arguments, nullptr);
  });
}

void Gpu::multiply(const BlasProduct& product, void* workspace) noexcept {
  attempt([&] { cublas().multiply(product, workspace, stream_); });
}

// What generated code calls.
// NOLINTBEGIN(misc-use-internal-linkage)
extern "C" int tilesmith_launch(Scratch* scratch, const char* source, const char* name, int blocks, int threads,
                                int shared_bytes, void** arguments) {
  scratch->gpu->launch(source, name, blocks, threads, shared_bytes, arguments);
  return 0;
}

extern "C" int tilesmith_cublas(Scratch* scratch, const BlasProduct* product, void* workspace) {
  scratch->gpu->multiply(*product, workspace);
  return 0;
}
// NOLINTEND(misc-use-internal-linkage)

}  // namespace tilesmith::cuda
