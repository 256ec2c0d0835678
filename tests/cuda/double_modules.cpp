// The driver's modules and launches. A module is OpenCL source, from `tilesmith-compile --opencl`, and PoCL
// runs it.
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <vector>

#include "tests/cuda/double.h"

namespace tilesmith::cuda {
namespace {

using namespace doubles;

constexpr int invalid_value = 1;
constexpr int invalid_image = 200;
constexpr int invalid_handle = 400;
constexpr int not_found = 500;

void check(cl_int status) {
  if (status == CL_SUCCESS) return;
  std::fprintf(stderr, "OpenCL failed with %d\n", status);
  std::abort();
}

struct OpenCl {
  OpenCl() {
    std::array<cl_platform_id, 8> platforms{};
    cl_uint count = 0;
    check(clGetPlatformIDs(platforms.size(), platforms.data(), &count));
    for (cl_uint i = 0; i < count && device == nullptr; ++i)
      clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, nullptr);
    cl_int status = 0;
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
    check(status);
    queue = clCreateCommandQueueWithProperties(context, device, nullptr, &status);
    check(status);
  }

  cl_device_id device = nullptr;
  cl_context context;
  cl_command_queue queue;
};

const OpenCl& opencl() {
  static const OpenCl one;
  return one;
}

struct Module : Object {
  cl_program program = nullptr;
  std::map<std::string, cl_kernel> kernels;
};

struct Parameter {
  cl_kernel_arg_address_qualifier space = 0;
  std::string bytes;
};

Parameter read_parameter(cl_kernel kernel, cl_uint index, void** values) {
  Parameter parameter;
  check(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof parameter.space,
                           &parameter.space, nullptr));
  if (parameter.space == CL_KERNEL_ARG_ADDRESS_LOCAL) return parameter;
  std::array<char, 64> type{};
  check(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_NAME, type.size(), type.data(), nullptr));
  const std::string_view name = type.data();
  parameter.bytes.assign(static_cast<const char*>(values[index]), name.ends_with('*') || name.ends_with("long")
                                                                      ? 8
                                                                  : name.ends_with("char") ? 1
                                                                                           : 4);
  return parameter;
}

void* pointer_in(const Parameter& parameter) { return *reinterpret_cast<void* const*>(parameter.bytes.data()); }

}  // namespace

int cuModuleLoadData(Handle* module, const void* image) {
  DOUBLE_ENTER();
  const auto* source = static_cast<const char*>(image);
  cl_program program = clCreateProgramWithSource(opencl().context, 1, &source, nullptr, nullptr);
  if (clBuildProgram(program, 0, nullptr,
                     "-w -cl-kernel-arg-info -D MAX_CONSTANT_BUFFER_SIZE=0 -D MAX_CONSTANT_ARGS=0", nullptr,
                     nullptr) != CL_SUCCESS)
    return invalid_image;
  auto* loaded = new Module;
  loaded->program = program;
  *module = loaded;
  return 0;
}

int cuModuleGetFunction(Handle* function, Handle module, const char* name) {
  DOUBLE_ENTER();
  auto* loaded = find<Module>(module);
  if (loaded == nullptr) return invalid_handle;
  *function = loaded->kernels[name] = clCreateKernel(loaded->program, name, nullptr);
  return *function == nullptr ? not_found : 0;
}

int cuModuleUnload(Handle module) { return destroy<Module>(module, invalid_handle); }

int cuLaunchKernel(Handle function, unsigned blocks, unsigned blocks_y, unsigned blocks_z, unsigned threads,
                   unsigned threads_y, unsigned threads_z, unsigned shared_bytes, Handle stream, void** values,
                   void** extra) {
  DOUBLE_ENTER();
  if (blocks == 0 || blocks > INT32_MAX || threads == 0 || threads > 1024 || shared_bytes > 48 << 10 ||
      extra != nullptr)
    return invalid_value;
  if (blocks_y * blocks_z * threads_y * threads_z != 1)
    return invalid_value;  // Tilesmith's launches have one dimension.
  auto* kernel = static_cast<cl_kernel>(function);
  cl_uint count = 0;
  check(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, nullptr));
  std::vector<Parameter> parameters;
  for (cl_uint i = 0; i < count; ++i) {
    const Parameter& parameter = parameters.emplace_back(read_parameter(kernel, i, values));
    if (parameter.space == CL_KERNEL_ARG_ADDRESS_GLOBAL && !is_device_memory(pointer_in(parameter), 1))
      return invalid_value;
  }
  const auto launch = [=] {
    for (cl_uint i = 0; i < count; ++i) {
      const auto& [space, bytes] = parameters[i];
      check(space == CL_KERNEL_ARG_ADDRESS_GLOBAL
                ? clSetKernelArgSVMPointer(kernel, i, pointer_in(parameters[i]))
            : space == CL_KERNEL_ARG_ADDRESS_LOCAL
                ? clSetKernelArg(kernel, i, std::max(shared_bytes, 1U), nullptr)
                : clSetKernelArg(kernel, i, bytes.size(), bytes.data()));
    }
    const size_t local = threads;
    const size_t global = local * blocks;
    check(clEnqueueNDRangeKernel(opencl().queue, kernel, 1, nullptr, &global, &local, 0, nullptr, nullptr));
    check(clFinish(opencl().queue));
  };
  return enqueue(stream, "kernel", launch) ? 0 : invalid_handle;
}

}  // namespace tilesmith::cuda
