// The driver's contexts, memory, streams and events.
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "tests/cuda/double.h"

namespace tilesmith::cuda {
namespace doubles {
namespace {

constexpr int invalid_value = 1;
constexpr int not_initialized = 3;
constexpr int invalid_context = 201;
constexpr int invalid_handle = 400;
constexpr int not_ready = 600;
constexpr int capture_unsupported = 900;
constexpr int capture_invalidated = 901;
constexpr int capture_isolation = 905;
constexpr size_t guard = 1 << 16;

struct Queue {
  std::deque<std::function<void()>> work;
  size_t queued = 0;
  bool is_blocking = false;
  bool is_capturing = false;
  bool is_invalidated = false;
};

struct Context {
  unsigned long long id;
  std::shared_ptr<Queue> default_queue = std::make_shared<Queue>();
  std::vector<std::shared_ptr<Queue>> queues{default_queue};
};

struct Stream : Object {
  std::shared_ptr<Queue> queue = std::make_shared<Queue>();
};

struct Event : Object {
  bool is_timed = false;
  std::shared_ptr<Queue> queue;
  size_t position = 0;
  std::shared_ptr<double> milliseconds = std::make_shared<double>(-1);
};

struct Allocation {
  size_t bytes;
  Handle context;
};

// The tests that use it call from one thread.
struct Device {
  bool is_initialized = false;
  std::set<Context*> contexts;
  Handle primary = nullptr;
  std::vector<Handle> stack{nullptr};
  std::set<Object*> objects;
  std::map<std::byte*, Allocation> allocations;
  std::map<std::string, int> calls;
  unsigned long long next_id = 1;
  double milliseconds = 0;
  int running = 0;
  int capture_mode = 0;
};
Device& device = *new Device;  // Never destroyed, since a program's static objects may outlive it.

Context* current() {
  auto* context = static_cast<Context*>(device.stack.back());
  return device.contexts.contains(context) ? context : nullptr;
}

std::shared_ptr<Queue> queue_of(Handle stream) {
  if (stream == nullptr) return current() == nullptr ? nullptr : current()->default_queue;
  return find<Stream>(stream) == nullptr ? nullptr : find<Stream>(stream)->queue;
}

size_t whole_pages(size_t bytes) { return (bytes + 4095) / 4096 * 4096; }

void protect(int access) {
  for (const auto& [first, allocation] : device.allocations)
    mprotect(first - reinterpret_cast<uintptr_t>(first) % 4096, whole_pages(allocation.bytes), access);
}

void finish(Queue& queue, size_t position) {
  if (device.running++ == 0) protect(PROT_READ | PROT_WRITE);
  while (queue.queued - queue.work.size() < position) {
    const std::function<void()> work = std::move(queue.work.front());
    queue.work.pop_front();
    work();
  }
  if (--device.running == 0) protect(PROT_NONE);
}

void push(Queue& queue, std::function<void()> work) {
  queue.work.push_back(std::move(work));
  ++queue.queued;
}

// For a call that no capture in this context survives. Gives its status.
int invalidate_captures() {
  int status = 0;
  for (const auto& queue : current()->queues) {
    queue->is_invalidated |= queue->is_capturing;
    if (queue->is_capturing) status = capture_unsupported;
  }
  return status;
}

// The same for one that is allowed only in the relaxed mode.
int unsafe_call() { return device.capture_mode == relaxed_capture ? 0 : invalidate_captures(); }

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

int enter(const char* function) {
  ++device.calls[function];
  const std::string planted = environment("CUDA_DOUBLE_FAIL");
  if (planted.starts_with(function + std::string("="))) return std::stoi(planted.substr(planted.find('=') + 1));
  return device.is_initialized || function == std::string("cuInit") ? 0 : not_initialized;
}

Object::Object() : context(current()) { device.objects.insert(this); }
Object::~Object() { device.objects.erase(this); }

Object* find_object(Handle handle) {
  auto* object = static_cast<Object*>(handle);
  return device.objects.contains(object) && object->context == current() ? object : nullptr;
}

bool is_device_memory(const void* first, size_t bytes) {
  auto* start = static_cast<std::byte*>(const_cast<void*>(first));
  auto after = device.allocations.upper_bound(start);
  if (after == device.allocations.begin()) return false;
  const auto& [base, allocation] = *--after;
  return allocation.context == current() && start + bytes <= base + allocation.bytes;
}

bool enqueue(Handle stream, const std::string& name, std::function<void()> work) {
  const auto queue = queue_of(stream);
  if (!queue) return false;
  push(*queue, [work = std::move(work), milliseconds = name.empty()                                 ? 0
                                                       : name == environment("CUDA_DOUBLE_FASTEST") ? 0.6
                                                                                                    : 1.2] {
    work();
    device.milliseconds += milliseconds;
  });
  return true;
}

}  // namespace doubles

using namespace doubles;

int double_calls(const char* function) { return device.calls[function]; }
int double_live_objects() { return static_cast<int>(device.objects.size() + device.allocations.size()); }

int cuInit(unsigned flags) {
  DOUBLE_ENTER();
  device.is_initialized = true;
  return flags == 0 ? 0 : invalid_value;
}

int cuDriverGetVersion(int* version) {
  const std::string given = environment("CUDA_DOUBLE_VERSION");
  *version = given.empty() ? 13000 : std::stoi(given);
  return 0;
}

int cuThreadExchangeStreamCaptureMode(int* mode) {
  std::swap(*mode, device.capture_mode);
  return 0;
}

int cuGetErrorString(int /*status*/, const char** text) {
  *text = "a failure of the stand-in";
  return 0;
}

int cuDeviceGet(int* found, int ordinal) {
  DOUBLE_ENTER();
  *found = 0;
  return ordinal == 0 ? 0 : invalid_value;
}

int cuDeviceGetName(char* name, int size, int /*device*/) {
  DOUBLE_ENTER();
  std::snprintf(name, size, "Stand-in GPU");
  return 0;
}

int cuCtxCreate_v2(Handle* context, unsigned /*flags*/, int /*device*/) {
  DOUBLE_ENTER();
  *context = *device.contexts.insert(new Context{device.next_id++}).first;
  return cuCtxPushCurrent_v2(*context);
}

// The handle's memory stays, so that no later context has its address.
int cuCtxDestroy_v2(Handle context) {
  DOUBLE_ENTER();
  if (device.contexts.erase(static_cast<Context*>(context)) == 0) return invalid_context;
  std::erase_if(device.objects, [&](const Object* object) { return object->context == context; });
  std::erase_if(device.allocations,
                [&](const auto& allocation) { return allocation.second.context == context; });
  if (device.stack.back() == context) device.stack.pop_back();
  return 0;
}

int cuDevicePrimaryCtxRetain(Handle* context, int /*device*/) {
  DOUBLE_ENTER();
  if (device.primary == nullptr) device.primary = *device.contexts.insert(new Context{device.next_id++}).first;
  *context = device.primary;
  return 0;
}

int cuCtxGetCurrent(Handle* context) {
  DOUBLE_ENTER();
  *context = device.stack.back();
  return 0;
}

int cuCtxSetCurrent(Handle context) {
  DOUBLE_ENTER();
  device.stack.back() = context;
  return 0;
}

int cuCtxGetDevice(int* found) {
  DOUBLE_ENTER();
  *found = 0;
  return current() == nullptr ? invalid_context : 0;
}

int cuCtxGetId(Handle context, unsigned long long* id) {
  DOUBLE_ENTER();
  if (!device.contexts.contains(static_cast<Context*>(context))) return invalid_context;
  *id = static_cast<Context*>(context)->id;
  return 0;
}

int cuCtxPushCurrent_v2(Handle context) {
  DOUBLE_ENTER();
  device.stack.push_back(context);
  return 0;
}

int cuCtxPopCurrent_v2(Handle* context) {
  DOUBLE_ENTER();
  if (device.stack.size() == 1) return invalid_context;
  *context = device.stack.back();
  device.stack.pop_back();
  return 0;
}

int cuCtxSynchronize() {
  DOUBLE_ENTER();
  if (current() == nullptr) return invalid_context;
  if (const int status = invalidate_captures()) return status;
  for (const auto& queue : current()->queues) finish(*queue, queue->queued);
  return 0;
}

// An allocation is aligned to 256 bytes, and ends as close to an unmapped page as that allows.
int cuMemAlloc_v2(void** memory, size_t bytes) {
  DOUBLE_ENTER();
  if (current() == nullptr) return invalid_context;
  if (bytes == 0) return invalid_value;
  if (const int status = unsafe_call()) return status;
  void* mapping = mmap(nullptr, whole_pages(bytes) + 2 * guard, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) return driver_out_of_memory;
  std::byte* first = static_cast<std::byte*>(mapping) + guard + (whole_pages(bytes) - bytes) / 256 * 256;
  device.allocations[first] = {bytes, current()};
  *memory = first;
  push(*current()->default_queue,
       [=] { std::memset(first, 0xFF, std::min<size_t>(bytes, 256 << 20)); });  // NaN.
  finish(*current()->default_queue, current()->default_queue->queued);
  return 0;
}

int cuMemFree_v2(void* memory) {
  DOUBLE_ENTER();
  auto* first = static_cast<std::byte*>(memory);
  if (!device.allocations.contains(first) || !is_device_memory(first, 1)) return invalid_value;
  if (const int status = unsafe_call()) return status;
  for (const auto& queue : current()->queues) finish(*queue, queue->queued);
  munmap(first - reinterpret_cast<uintptr_t>(first) % 4096 - guard,
         whole_pages(device.allocations[first].bytes) + 2 * guard);
  device.allocations.erase(first);
  return 0;
}

int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, Handle stream) {
  DOUBLE_ENTER();
  if (!is_device_memory(to, bytes)) return invalid_value;
  push(*queue_of(stream), [=, staged = std::string(static_cast<const char*>(from), bytes)] {
    std::memcpy(to, staged.data(), bytes);
  });
  return 0;
}

int cuMemcpyDtoH_v2(void* to, const void* from, size_t bytes) {
  DOUBLE_ENTER();
  if (!is_device_memory(from, bytes)) return invalid_value;
  push(*current()->default_queue, [=] { std::memcpy(to, from, bytes); });
  return cuStreamSynchronize(nullptr);
}

// No stream waits for the default one, which is the harder case.
int cuStreamCreate(Handle* stream, unsigned flags) {
  DOUBLE_ENTER();
  if (current() == nullptr) return invalid_context;
  auto* created = new Stream;
  created->queue->is_blocking = flags != non_blocking_stream;
  current()->queues.push_back(created->queue);
  *stream = created;
  return 0;
}

int cuStreamDestroy_v2(Handle stream) {
  if (const auto queue = queue_of(stream)) queue->is_capturing = false;
  return destroy<Stream>(stream, invalid_handle);
}

int cuStreamQuery(Handle stream) {
  const auto queue = queue_of(stream);
  return !queue ? invalid_handle : queue->work.empty() ? 0 : not_ready;
}

// Only the rules against waiting, synchronizing and allocating are modelled, and no graph.
int cuStreamBeginCapture_v2(Handle stream, int /*mode*/) {
  queue_of(stream)->is_capturing = true;
  return 0;
}

int cuStreamEndCapture(Handle stream, Handle* graph) {
  *graph = nullptr;
  queue_of(stream)->is_capturing = false;
  return std::exchange(queue_of(stream)->is_invalidated, false) ? capture_invalidated : 0;
}

int cuStreamIsCapturing(Handle stream, int* status) {
  DOUBLE_ENTER();
  if (!queue_of(stream)) return invalid_handle;
  *status = static_cast<int>(queue_of(stream)->is_capturing);
  return 0;
}

int cuStreamSynchronize(Handle stream) {
  DOUBLE_ENTER();
  const auto queue = queue_of(stream);
  if (!queue) return invalid_handle;
  const auto is_joined = [](const auto& other) { return other->is_blocking && other->is_capturing; };
  if (stream == nullptr && std::ranges::any_of(current()->queues, is_joined)) return invalidate_captures();
  finish(*queue, queue->queued);
  return 0;
}

int cuStreamWaitEvent(Handle stream, Handle event, unsigned /*flags*/) {
  DOUBLE_ENTER();
  const auto queue = queue_of(stream);
  const Event* awaited = find<Event>(event);
  if (!queue || awaited == nullptr) return invalid_handle;
  if (queue->is_capturing) return capture_isolation;
  if (awaited->queue)
    push(*queue, [other = awaited->queue, position = awaited->position] { finish(*other, position); });
  return 0;
}

int cuEventCreate(Handle* event, unsigned flags) {
  DOUBLE_ENTER();
  if (current() == nullptr) return invalid_context;
  auto* created = new Event;
  created->is_timed = (flags & event_without_timing) == 0;
  *event = created;
  return 0;
}

int cuEventRecord(Handle event, Handle stream) {
  DOUBLE_ENTER();
  auto* recorded = find<Event>(event);
  if (recorded == nullptr || !queue_of(stream)) return invalid_handle;
  recorded->queue = queue_of(stream);
  push(*recorded->queue, [time = recorded->milliseconds] { *time = device.milliseconds; });
  recorded->position = recorded->queue->queued;
  return 0;
}

int cuEventSynchronize(Handle event) {
  DOUBLE_ENTER();
  const Event* awaited = find<Event>(event);
  if (awaited == nullptr) return invalid_handle;
  if (awaited->queue) finish(*awaited->queue, awaited->position);
  return 0;
}

int cuEventElapsedTime(float* milliseconds, Handle start, Handle end) {
  DOUBLE_ENTER();
  const Event* first = find<Event>(start);
  const Event* last = find<Event>(end);
  if (first == nullptr || last == nullptr || !first->is_timed || !last->is_timed) return invalid_handle;
  if (*first->milliseconds < 0 || *last->milliseconds < 0) return not_ready;
  *milliseconds = static_cast<float>(*last->milliseconds - *first->milliseconds);
  return 0;
}

int cuEventDestroy_v2(Handle event) { return destroy<Event>(event, invalid_handle); }

}  // namespace tilesmith::cuda
