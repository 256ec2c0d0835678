#pragma once

#include <array>
#include <new>

#include "runtime/cuda/gpu.h"
#include "runtime/error.h"
#include "runtime/execute.h"
#include "runtime/memory.h"
#include "runtime/problem/problem.h"

namespace tilesmith {

// A problem with its kernel chosen and sized, so that a call has nothing left to look up.
struct Binding {
  Problem problem;
  const KernelEntry* entry = nullptr;
  int threads = 0;
  KernelSizes sizes;  // On that many threads.
};

// The arguments of a BLAS-shaped call that its binding depends on.
using Signature = std::array<int64_t, 12>;

}  // namespace tilesmith

struct ts_context {
  tilesmith::Isa isa = tilesmith::Isa::baseline;
  int threads = 1;
  tilesmith::Memory workspace;
  tilesmith::Device device = tilesmith::on_cpu;  // Of the BLAS-shaped calls.
  void* stream = nullptr;
  std::map<unsigned long long, tilesmith::cuda::Gpu> gpus;  // By CUDA context.
  std::array<char, 512> error{};  // Fixed, so that running out of memory can be reported.
  // Recent BLAS-shaped calls, each in the place that its signature hashes to.
  struct Recent {
    tilesmith::Signature signature{};
    tilesmith::Binding binding;
  };
  std::array<Recent, 128> recent;

  [[nodiscard]] tilesmith::Binding bind(const tilesmith::Problem& problem, int thread_count) const;
  // Fills in the call's key and threads.
  void run(const tilesmith::Binding& binding, tilesmith::KernelCall& call) {
    call.key = &binding.problem.key;
    call.threads = threads;
    if (binding.threads == threads && !tilesmith::is_on_gpu(*call.key) &&
        workspace_bytes(binding.sizes, threads) <= workspace.size()) [[likely]] {
      run_kernel(binding.entry->kernel, call, binding.sizes, workspace.data());
    } else {
      prepare_and_run(binding.entry->kernel, call);
    }
  }
  std::byte* reserve_workspace(int64_t bytes);
  tilesmith::cuda::Gpu& gpu() { return gpus[tilesmith::cuda::current_context().id]; }
  // The whole of a call with alpha = 0, which must not read its inputs.
  void scale_output(const tilesmith::Problem& problem, void* out);
  ts_status fail(ts_status status, const char* message) noexcept;

 private:
  void prepare_and_run(const tilesmith::Kernel& kernel, const tilesmith::KernelCall& call);
};

namespace tilesmith {

// The C boundary: no exception crosses it.
template <typename Body>
[[gnu::always_inline]] inline ts_status guarded(ts_context* context, const Body& body) noexcept {
  if (context == nullptr) return TS_INVALID_ARGUMENT;
  try {
    body();
    return TS_OK;
  } catch (const Error& error) {
    return context->fail(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return context->fail(TS_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return context->fail(TS_INTERNAL_ERROR, error.what());
  }
}

[[noreturn]] void reject_null(const char* name);
inline void require(const void* pointer, const char* name) {
  if (pointer == nullptr) [[unlikely]]
    reject_null(name);
}

}  // namespace tilesmith
