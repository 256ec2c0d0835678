#pragma once

#include <array>
#include <new>

#include "runtime/cuda/gpu.h"
#include "runtime/error.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "runtime/problem/problem.h"

struct ts_context {
  tilesmith::Isa isa = tilesmith::Isa::baseline;
  int threads = 1;
  tilesmith::Memory workspace;
  tilesmith::Device device = tilesmith::on_cpu;  // Of the BLAS-shaped calls.
  void* stream = nullptr;
  std::map<unsigned long long, tilesmith::cuda::Gpu> gpus;  // By CUDA context.
  std::array<char, 512> error{};  // Fixed, so that running out of memory can be reported.

  [[nodiscard]] const tilesmith::KernelEntry& kernel_for(const tilesmith::Problem& problem) const;
  // Fills in the call's key, scalars and threads.
  void run(const tilesmith::Kernel& kernel, const tilesmith::Problem& problem, tilesmith::KernelCall call);
  // The whole of a call with alpha = 0, which must not read its inputs.
  void scale_output(const tilesmith::Problem& problem, void* out);
  ts_status fail(ts_status status, const char* message) noexcept;
};

namespace tilesmith {

// The C boundary: no exception crosses it.
template <typename Body>
ts_status guarded(ts_context* context, const Body& body) noexcept {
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

inline void require(const void* pointer, std::string_view name) {
  if (pointer == nullptr) reject("{} is NULL", name);
}

}  // namespace tilesmith
