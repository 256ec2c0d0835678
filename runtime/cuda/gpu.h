#pragma once

#include <exception>
#include <vector>

#include "runtime/cuda/cublas.h"
#include "runtime/kernel.h"

namespace tilesmith::cuda {

// One calling thread's modules, workspace and cuBLAS handle in one CUDA context, which must be current.
class Gpu {
 public:
  // Queues the kernel's work on `stream`. The call's pointers are the device's. If it has no workspace, it gets
  // this one's.
  void run(const Kernel& kernel, KernelCall call, const KernelSizes& sizes, Handle stream);
  Cublas& cublas();

  // The steps of a running kernel. No exception may cross its code, so run() throws the first failure
  // afterwards.
  void launch(const char* source, const char* name, int blocks, int threads, int shared_bytes,
              void** arguments) noexcept;
  void multiply(const BlasProduct& product, void* workspace) noexcept;
  void solve(const BlasSolve& solve) noexcept;
  // Waits for `zeros`, which has for each of `count` items the index of a zero on its diagonal, or else -1.
  void report_zeros(int64_t* info, const void* zeros, int first_item, int count) noexcept;

 private:
  void attempt(const auto& step) noexcept;
  Handle function(const char* source, const char* name);

  Handle stream_ = nullptr;
  std::exception_ptr failure_;
  std::optional<Cublas> cublas_;
  // Both are keyed by the addresses of a kernel's constants.
  std::map<const char*, Owned> modules_;
  std::map<std::pair<const char*, const char*>, Handle> functions_;
  std::vector<int32_t> zeros_;
  Owned workspace_;
  int64_t workspace_bytes_ = 0;
  Owned workspace_free_;  // An event after its last use.
};

}  // namespace tilesmith::cuda
