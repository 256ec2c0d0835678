#include "runtime/cuda/gpu.h"

#include <algorithm>
#include <utility>

#include "runtime/error.h"
#include "runtime/execute.h"

namespace tilesmith::cuda {

namespace {

bool is_capturing(Handle stream) {
  int capture = 0;
  driver().cuStreamIsCapturing(stream, &capture);
  return capture != 0;
}

// Nothing promises that the driver waits for a module's kernels. Only a context's end unloads one.
struct Unload {
  static int unchecked(Handle module) {
    driver().cuCtxSynchronize.unchecked();
    return driver().cuModuleUnload.unchecked(module);
  }
};

}  // namespace

void Gpu::run(const Kernel& kernel, KernelCall call, const KernelSizes& sizes, Handle stream) {
  // A stream that is being captured into a graph may not wait for work outside it.
  const bool orders_workspace = sizes.shared_bytes > 0 && !is_capturing(stream);
  if (orders_workspace && !workspace_free_) {
    workspace_free_ = make_event(event_without_timing);
  } else if (orders_workspace) {
    // The last use may have been on another stream, even one that had this handle and is destroyed.
    driver().cuStreamWaitEvent(stream, workspace_free_.get(), 0);
  }
  if (call.workspace == nullptr && sizes.shared_bytes > workspace_bytes_) {
    workspace_bytes_ = 0;
    workspace_.reset();
    workspace_ = allocate(sizes.shared_bytes);
    workspace_bytes_ = sizes.shared_bytes;
  }
  if (call.workspace == nullptr) call.workspace = workspace_.get();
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
  if (!module) module = make_owned(driver().cuModuleLoadData, Unload{}, source);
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

void Gpu::solve(const BlasSolve& solve) noexcept {
  attempt([&] { cublas().solve(solve, stream_); });
}

void Gpu::report_zeros(int64_t* info, const void* zeros, int first_item, int count) noexcept {
  if (count == 0) return;
  attempt([&] {
    if (is_capturing(stream_))
      unsupported(
          "a call that checks for zeros on a diagonal waits for its stream, so no graph can capture it");
    zeros_.resize(count);
    driver().cuStreamSynchronize(stream_);
    driver().cuMemcpyDtoH_v2(zeros_.data(), zeros, count * sizeof(int32_t));
    const auto found = std::ranges::find_if(zeros_, [](int32_t index) { return index >= 0; });
    if (found != zeros_.end())
      tilesmith_report_zero(info, first_item + static_cast<int>(found - zeros_.begin()), *found);
  });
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

extern "C" int tilesmith_solve(Scratch* scratch, const BlasSolve* solve) {
  scratch->gpu->solve(*solve);
  return 0;
}

extern "C" int tilesmith_report_zeros(Scratch* scratch, int64_t* info, const void* zeros, int first_item,
                                      int count) {
  scratch->gpu->report_zeros(info, zeros, first_item, count);
  return 0;
}
// NOLINTEND(misc-use-internal-linkage)

}  // namespace tilesmith::cuda
