#include "runtime/execute.h"

#include <algorithm>
#include <atomic>

namespace tilesmith {

KernelSizes sizes_of(const Kernel& kernel, const Key& key, int threads) {
  KernelSizes sizes;
  KernelCall call{.key = &key, .threads = threads};
  call.operands[Operand::out] = &sizes;
  kernel.sizes(nullptr, &call);
  return sizes;
}

void pack_weights(const Kernel& kernel, const Key& key, const void* weights, void* packed) {
  KernelCall call{.key = &key};
  call.operands[Operand::weights] = weights;
  call.operands[Operand::out] = packed;
  kernel.pack(nullptr, &call);
}

// The part of Halide's runtime that kernels call. A built library keeps these names to itself.
extern "C" {

// A kernel allocates each buffer once a call or once a task, within the sizes that it declared.
void* halide_malloc(Scratch* scratch, size_t bytes) {
  std::byte* start = scratch->next;
  scratch->next += (bytes + scratch_alignment - 1) / scratch_alignment * scratch_alignment;
  return start;
}

void halide_free(Scratch* /*scratch*/, void* /*memory*/) {}

int halide_do_par_for(Scratch* scratch, int (*task)(Scratch*, int, uint8_t*), int first, int count,
                      uint8_t* closure) {
  const auto run_task = [&](int thread, int index) {
    Scratch own{.next = scratch->thread_areas + thread * scratch->bytes_per_thread};
    task(&own, first + index, closure);
  };
  if (scratch->threads == 1 || count == 1) {
    for (int index = 0; index < count; ++index) run_task(0, index);
    return 0;
  }
  // Each thread takes a run of adjacent tasks, since a task prefetches the next one's operands and shares its
  // cache lines. Then it helps with the other runs.
  struct alignas(64) Run {
    std::atomic<int> taken = 0;
  };
  std::array<Run, 32> runs;
  const int64_t run_count = std::min<int>(scratch->threads, runs.size());
  auto work = [&](int thread) {
    for (int turn = 0; turn < run_count; ++turn) {
      const int64_t run = (thread + turn) % run_count;
      const auto next = [&] {
        return count * run / run_count + runs[run].taken.fetch_add(1, std::memory_order_relaxed);
      };
      for (int64_t index = next(); index < count * (run + 1) / run_count; index = next())
        run_task(thread, static_cast<int>(index));
    }
  };
  scratch->pool.for_each(scratch->threads, work);
  return 0;
}

int tilesmith_report_zero(int64_t* info, int item, int index) {
  const std::atomic_ref first(*info);
  const int64_t place = diagonal_place(item, index);
  for (int64_t known = first; place < known && !first.compare_exchange_weak(known, place);) {
  }
  return index;
}

}  // extern "C"

void run_kernel_on_each(const Kernel& kernel, int count, const std::function<KernelCall(int)>& call,
                        const KernelSizes& sizes, int threads, std::byte* workspace, ThreadPool pool) {
  auto run = [&](const Scratch& own, int index) { run_kernel(kernel, call(index), sizes, own.next, {}); };
  const auto task = [](Scratch* own, int index, uint8_t* closure) {
    (*reinterpret_cast<decltype(run)*>(closure))(*own, index);
    return 0;
  };
  Scratch all{nullptr, workspace, workspace_bytes(sizes, 1), threads, nullptr, pool};
  halide_do_par_for(&all, task, 0, count, reinterpret_cast<uint8_t*>(&run));
}

}  // namespace tilesmith
