#include "runtime/cuda/resources.h"

namespace tilesmith::cuda {
namespace {

int first_device() {
  int device = 0;
  driver().cuDeviceGet(&device, 0);
  return device;
}

}  // namespace

Context current_context() {
  Context context;
  driver().cuCtxGetCurrent(&context.handle);
  if (context.handle == nullptr) {
    driver().cuDevicePrimaryCtxRetain(&context.handle, first_device());
    driver().cuCtxSetCurrent(context.handle);
  }
  driver().cuCtxGetId(context.handle, &context.id);
  return context;
}

std::string current_device_name() {
  Handle context = nullptr;
  driver().cuCtxGetCurrent(&context);
  int device = first_device();
  if (context != nullptr) driver().cuCtxGetDevice(&device);
  std::array<char, 256> name{};
  driver().cuDeviceGetName(name.data(), static_cast<int>(name.size()), device);
  return name.data();
}

void Release::operator()(Handle resource) const {
  unsigned long long id = 0;
  if (driver().cuCtxGetId.unchecked(context.handle, &id) != 0 || id != context.id) return;
  if (driver().cuCtxPushCurrent_v2.unchecked(context.handle) != 0) return;
  const BesideCaptures beside;
  function(resource);
  Handle popped = nullptr;
  driver().cuCtxPopCurrent_v2.unchecked(&popped);
}

Owned make_event(unsigned flags) {
  return make_owned(driver().cuEventCreate, driver().cuEventDestroy_v2, flags);
}

Owned make_stream(unsigned flags) {
  return make_owned(driver().cuStreamCreate, driver().cuStreamDestroy_v2, flags);
}

Owned allocate(int64_t bytes) {
  return bytes == 0 ? Owned() : make_owned(driver().cuMemAlloc_v2, driver().cuMemFree_v2, bytes);
}

void upload(void* device, const void* host, int64_t bytes) {
  if (bytes == 0) return;
  const BesideCaptures beside;
  // The default stream would wait for the application's streams, and end a capture of one.
  const Owned stream = make_stream();
  driver().cuMemcpyHtoDAsync_v2(device, host, bytes, stream.get());
  driver().cuStreamSynchronize(stream.get());
}

}  // namespace tilesmith::cuda
