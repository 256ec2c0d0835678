// Calls a kernel. The C API and the tuner's measuring worker both come through here.
#pragma once

#include <cstddef>
#include <functional>

#include "runtime/include/tilesmith.h"
#include "runtime/kernel.h"

namespace tilesmith {

namespace cuda {
class Gpu;
}

// The application's threads, or a Team's.
struct ThreadPool {
  ts_run_tasks run = nullptr;
  void* state = nullptr;

  // Calls `work` with each number below `count`. The calls need not run at the same time.
  template <typename Work>
  void for_each(int count, Work work) const {
    run(state, count, [](void* own, int index) { (*static_cast<Work*>(own))(index); }, &work);
  }
};

// What Halide passes around as its user_context: one thread's view of the workspace, or the GPU.
struct Scratch {
  std::byte* next = nullptr;
  std::byte* thread_areas = nullptr;
  int64_t bytes_per_thread = 0;
  int threads = 1;
  cuda::Gpu* gpu = nullptr;
  ThreadPool pool;
};

// Kernels take their workspace in slices of this size and alignment.
inline constexpr int64_t scratch_alignment = 64;

KernelSizes sizes_of(const Kernel& kernel, const Key& key, int threads);

inline int64_t workspace_bytes(const KernelSizes& sizes, int threads) {
  return sizes.shared_bytes + threads * sizes.bytes_per_thread;
}

void pack_weights(const Kernel& kernel, const Key& key, const void* weights, void* packed);

// `workspace` holds workspace_bytes(sizes, call.threads).
inline void run_kernel(const Kernel& kernel, const KernelCall& call, const KernelSizes& sizes,
                       std::byte* workspace, ThreadPool pool) {
  Scratch scratch{workspace, workspace + sizes.shared_bytes, sizes.bytes_per_thread, call.threads, nullptr,
                  pool};
  kernel.run(&scratch, &call);
}

// Shares `count` calls out among `threads`. Each runs on one, and `workspace` holds `threads` times what it
// needs.
void run_kernel_on_each(const Kernel& kernel, int count, const std::function<KernelCall(int)>& call,
                        const KernelSizes& sizes, int threads, std::byte* workspace, ThreadPool pool);

// Any thread of a running kernel may call it.
extern "C" int tilesmith_report_zero(int64_t* info, int item, int index);

}  // namespace tilesmith
