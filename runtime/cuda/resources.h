// CUDA contexts, and the things that live in them.
#pragma once

#include <memory>
#include <string>

#include "runtime/cuda/api.h"

namespace tilesmith::cuda {

struct Context {
  Handle handle = nullptr;
  unsigned long long id = 0;  // Never reused, as a handle may be.
};

// The calling thread's. A thread without one gets the first device's primary context, as in CUDA's runtime.
Context current_context();
std::string current_device_name();

// Releases a resource in the context that made it, unless that context is gone and has taken it along. It
// does not synchronize the context, which would stall every stream and end any capture of a graph. The driver
// itself keeps memory and events until the work that uses them is done.
struct Release {
  Context context;
  int (*function)(Handle) = nullptr;
  void operator()(Handle resource) const;
};
using Owned = std::unique_ptr<void, Release>;

// While it lives, this thread may allocate and free even though some stream is being captured.
class BesideCaptures {
 public:
  BesideCaptures() { driver().cuThreadExchangeStreamCaptureMode.unchecked(&mode_); }
  BesideCaptures(const BesideCaptures&) = delete;
  BesideCaptures& operator=(const BesideCaptures&) = delete;
  ~BesideCaptures() { driver().cuThreadExchangeStreamCaptureMode.unchecked(&mode_); }

 private:
  int mode_ = relaxed_capture;
};

// Calls `create(&resource, arguments...)` in the current context.
Owned make_owned(const auto& create, const auto& destroy, auto... arguments) {
  const Release release{current_context(), destroy.unchecked};
  const BesideCaptures beside;
  Handle resource = nullptr;
  create(&resource, arguments...);
  return {resource, release};
}

Owned make_event(unsigned flags);
Owned make_stream(unsigned flags = non_blocking_stream);
// Null for no bytes.
Owned allocate(int64_t bytes);
// The copy is whole when this returns, for work on any stream.
void upload(void* device, const void* host, int64_t bytes);

}  // namespace tilesmith::cuda
