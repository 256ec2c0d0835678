#include <cudnn.h>

#include "bench/contestant.h"
#include "runtime/cuda/resources.h"
#include "runtime/problem/conv.h"
#include "tuner/system/shared_library.h"

#define CUDNN(name, ...) check(#name, load_once<decltype(name), decltype([] {})>(#name)(__VA_ARGS__))

namespace tilesmith::bench {
namespace {

using namespace conv;

// `Site` makes each use its own function.
template <typename Function, typename Site>
Function* load_once(const char* name) {
  static auto* const function = load_function<Function>("libcudnn.so.9", name);
  return function;
}

void check(const std::string& function, cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS)
    throw std::runtime_error(function + " failed with status " + std::to_string(status));
}

std::shared_ptr<void> on_device(std::span<const float> values) {
  cuda::Owned memory = cuda::allocate(static_cast<int64_t>(values.size_bytes()));
  cuda::upload(memory.get(), values.data(), static_cast<int64_t>(values.size_bytes()));
  return memory;
}

std::vector<float> filters_in_layout(const Key& key, std::span<const float> weights) {
  std::vector<float> arranged(weights.begin(), weights.end());
  const size_t taps = key[given::size_h] * key[given::size_w];
  for (size_t i = 0; key[layout] == nhwc && i < weights.size(); ++i) {
    arranged[(i / (taps * key[group_c]) * taps + i % taps) * key[group_c] + i / taps % key[group_c]] =
        weights[i];
  }
  return arranged;
}

}  // namespace

// The descriptors live as long as the benchmark.
std::vector<Contestant> cudnn(const Job& job) {
  const Key& key = job.problem.key;
  if (key[0] != conv::id || input_type(key) != f32 || !has_only_bias(key) ||
      key[given::pad_top] != key[given::pad_bottom] || key[given::pad_left] != key[given::pad_right])
    return {};
  static cudnnHandle_t handle = nullptr;
  if (handle == nullptr) CUDNN(cudnnCreate, &handle);
  const cudnnTensorFormat_t format = key[layout] == nhwc ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
  const auto tensor = [&](int items, int channels, int rows, int columns) {
    cudnnTensorDescriptor_t made = nullptr;
    CUDNN(cudnnCreateTensorDescriptor, &made);
    CUDNN(cudnnSetTensor4dDescriptor, made, format, CUDNN_DATA_FLOAT, items, channels, rows, columns);
    return made;
  };
  cudnnTensorDescriptor_t image = tensor(key[batch], key[c], key[given::h], key[given::w]);
  cudnnTensorDescriptor_t out = tensor(key[batch], key[filters], key[given::out_h], key[given::out_w]);
  cudnnTensorDescriptor_t bias_shape = tensor(1, key[filters], 1, 1);
  cudnnFilterDescriptor_t filter = nullptr;
  CUDNN(cudnnCreateFilterDescriptor, &filter);
  CUDNN(cudnnSetFilter4dDescriptor, filter, CUDNN_DATA_FLOAT, format, key[filters], key[group_c],
        key[given::size_h], key[given::size_w]);
  cudnnConvolutionDescriptor_t layer = nullptr;
  CUDNN(cudnnCreateConvolutionDescriptor, &layer);
  CUDNN(cudnnSetConvolution2dDescriptor, layer, key[given::pad_top], key[given::pad_left], key[given::stride_h],
        key[given::stride_w], key[given::dilation_h], key[given::dilation_w], CUDNN_CROSS_CORRELATION,
        CUDNN_DATA_FLOAT);
  CUDNN(cudnnSetConvolutionGroupCount, layer, key[groups]);
  // cuDNN's default allows TF32.
  CUDNN(cudnnSetConvolutionMathType, layer,
        job.problem.accuracy == Accuracy::tf32 ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH);

  cudnnConvolutionFwdAlgoPerf_t best{};
  int found = 0;
  CUDNN(cudnnFindConvolutionForwardAlgorithm, handle, image, filter, layer, out, 1, &found, &best);
  if (found == 0 || best.status != CUDNN_STATUS_SUCCESS) return {};
  CUDNN(cudnnSetConvolutionMathType, layer, best.mathType);
  const std::shared_ptr<void> workspace = cuda::allocate(static_cast<int64_t>(best.memory));
  const auto weights = on_device(filters_in_layout(key, job.operands.weights.values()));
  const auto bias = on_device(job.operands.bias.values());
  return {{[=, &job] {
    const float one = 1;
    const float zero = 0;
    CUDNN(cudnnConvolutionForward, handle, &one, image, job.x, filter, weights.get(), layer, best.algo,
          workspace.get(), best.memory, &zero, out, job.out);
    CUDNN(cudnnAddTensor, handle, &one, bias_shape, bias.get(), &one, out, job.out);
  }}};
}

}  // namespace tilesmith::bench
