// Stand-ins for libcuda.so.1 and libcublas.so.13 that compute on the CPU, and refuse what the real ones'
// documentation forbids. Work waits in its stream until something synchronizes, and device memory is out of the
// host's reach.
//
//   CUDA_DOUBLE_FAIL=function=status   makes that function fail
//   CUDA_DOUBLE_VERSION=number         is the version of CUDA that the driver runs
//   CUDA_DOUBLE_FASTEST=name           halves the time of `kernel`, `cublas` or `lt0`..`lt3` on the events'
//   clock
#pragma once

#include <functional>
#include <string>

#include "runtime/cuda/api.h"

#define X(name, ...) extern "C" int name(__VA_ARGS__);
namespace tilesmith::cuda {
TILESMITH_DRIVER_FUNCTIONS(X)
TILESMITH_BLAS_FUNCTIONS(X)
#undef X

// What tests call besides.
extern "C" int cuCtxCreate_v2(Handle* context, unsigned flags, int device);
extern "C" int cuCtxDestroy_v2(Handle context);
extern "C" int cuStreamBeginCapture_v2(Handle stream, int mode);
extern "C" int cuStreamEndCapture(Handle stream, Handle* graph);
extern "C" int cuStreamQuery(Handle stream);
extern "C" int double_calls(const char* function);
extern "C" int double_live_objects();

namespace doubles {

// Counts the call, and gives its planted failure or zero.
int enter(const char* function);
#define DOUBLE_ENTER() \
  if (const int planted = doubles::enter(__func__)) return planted

// Everything with a handle. It belongs to the context that was current when it was made.
struct Object {
  Object();
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object();
  Handle context;
};

// Null unless the handle is a live object of the current context.
Object* find_object(Handle handle);
template <typename Kind>
Kind* find(Handle handle) {
  return dynamic_cast<Kind*>(find_object(handle));
}

template <typename Kind>
int destroy(Handle handle, int invalid) {
  const Kind* object = find<Kind>(handle);
  if (object == nullptr) return invalid;
  delete object;
  return 0;
}

// Whether the bytes lie within one allocation of the current context.
bool is_device_memory(const void* first, size_t bytes);
// False if the stream is not the current context's. `name` decides the work's time; without one it takes none.
bool enqueue(Handle stream, const std::string& name, std::function<void()> work);

}  // namespace doubles
}  // namespace tilesmith::cuda
