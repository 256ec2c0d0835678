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

// Releases a resource in the context that made it, unless that context is gone and has taken it along.
struct Release {
  Context context;
  int (*function)(Handle) = nullptr;
  void operator()(Handle resource) const;
};
using Owned = std::unique_ptr<void, Release>;

// Calls `create(&resource, arguments...)` in the current context.
Owned make_owned(const auto& create, const auto& destroy, auto... arguments) {
  const Release release{current_context(), destroy.unchecked};
  Handle resource = nullptr;
  create(&resource, arguments...);
  return {resource, release};
}

Owned make_event(unsigned flags);
// Null for no bytes.
Owned allocate(int64_t bytes);
// The copy is whole when this returns, for work on any stream.
void upload(void* device, const void* host, int64_t bytes);

}  // namespace tilesmith::cuda
