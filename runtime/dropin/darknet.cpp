// libtilesmith_darknet.so: darknet's matrix products and im2col.
#include "runtime/api/context.h"
#include "runtime/dropin/product.h"
#include "runtime/problem/gemm.h"

extern "C" [[gnu::weak]] void* get_cuda_stream();

namespace tilesmith::dropin {
namespace {

using StreamGetter = void*();

// Only AlexeyAB's darknet has it, when it is built for the GPU.
StreamGetter* stream_getter() {
  static auto* const getter = get_cuda_stream != nullptr
                                  ? get_cuda_stream
                                  : reinterpret_cast<StreamGetter*>(definition_elsewhere("get_cuda_stream"));
  return getter;
}

// In AlexeyAB's darknet, gemm_gpu takes the host's memory, and gemm_ongpu does what the original's gemm_gpu
// does.
Device device_of_gemm_gpu() { return stream_getter() == nullptr ? on_cuda : on_cpu; }

void multiply(Routine& routine, Device device, int trans_a, int trans_b, int m, int n, int k, float alpha,
              const float* a, int lda, const float* b, int ldb, float beta, float* c, int ldc) {
  const Product<float> product{
      trans_a == 0 ? 0 : 1, trans_b == 0 ? 0 : 1, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc};
  const auto compute = [&](ts_context* context) {
    if (device == on_cpu) return product(context);
    ts_context_set_stream(context, stream_getter() == nullptr ? nullptr : stream_getter()());
    ts_status status = ts_context_set_device(context, TS_DEVICE_CUDA);
    if (status == TS_OK) status = product(context);
    ts_context_set_device(context, TS_DEVICE_CPU);
    return status;
  };
  routine.serve(
      compute, [&] { return product.key(gemm::id, device); },
      std::tuple(trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc));
}

// One axis of a window that slides over a padded image.
struct Axis {
  int64_t extent, size, pad, stride, dilation;
  int64_t outputs = std::max<int64_t>((extent + 2 * pad - (size - 1) * dilation - 1) / stride + 1, 0);

  // The outputs that fall inside the image, if the first of all is at `start`.
  [[nodiscard]] std::pair<int64_t, int64_t> inside(int64_t start) const {
    const auto first_from = [&](int64_t pixel) {
      return std::clamp<int64_t>((pixel - start + stride - 1) / stride, 0, outputs);
    };
    return {first_from(0), first_from(extent)};
  }
};

// What one tap of the window sees of one channel.
void gather(const float* plane, const Axis& down, const Axis& across, int64_t top, int64_t left, float* out) {
  const auto [first_row, end_row] = down.inside(top);
  const auto [first, end] = across.inside(left);
  std::fill(out, out + first_row * across.outputs, 0.0F);
  for (int64_t y = first_row; y < end_row; ++y) {
    float* to = out + y * across.outputs;
    const int64_t start = (top + y * down.stride) * across.extent + left;
    for (int64_t x = 0; x < first; ++x) to[x] = 0;
    if (across.stride == 1 && first < end) {
      std::copy(plane + start + first, plane + start + end, to + first);
    } else {
      for (int64_t x = first; x < end; ++x) to[x] = plane[start + x * across.stride];
    }
    for (int64_t x = end; x < across.outputs; ++x) to[x] = 0;
  }
  std::fill(out + end_row * across.outputs, out + down.outputs * across.outputs, 0.0F);
}

void im2col(const float* image, int channels, const Axis& down, const Axis& across, float* columns) {
  const int64_t taps = channels * down.size * across.size;
  const int64_t pixels = down.outputs * across.outputs;
  const auto gather_taps = [&](int64_t first, int64_t end) {
    for (int64_t tap = first; tap < end; ++tap) {
      gather(image + tap / across.size / down.size * down.extent * across.extent, down, across,
             tap / across.size % down.size * down.dilation - down.pad,
             tap % across.size * across.dilation - across.pad, columns + tap * pixels);
    }
  };
  const ts_context* context = taps * pixels > 1 << 16 ? thread_context() : nullptr;
  if (context == nullptr) {
    gather_taps(0, taps);
    return;
  }
  const int parts = context->threads;
  context->pool.for_each(parts, [&](int part) { gather_taps(taps * part / parts, taps * (part + 1) / parts); });
}

}  // namespace

}  // namespace tilesmith::dropin

using tilesmith::dropin::Routine;

// NOLINTBEGIN(misc-use-internal-linkage)
#define DEFINE_GEMM(name, device)                                                                             \
  extern "C" void name(int trans_a, int trans_b, int m, int n, int k, float alpha, const float* a, int lda,   \
                       const float* b, int ldb, float beta, float* c, int ldc) {                              \
    static Routine routine(#name);                                                                            \
    tilesmith::dropin::multiply(routine, tilesmith::device, trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb, \
                                beta, c, ldc);                                                                \
  }

DEFINE_GEMM(gemm, on_cpu)
DEFINE_GEMM(gemm_cpu, on_cpu)
DEFINE_GEMM(gemm_gpu, dropin::device_of_gemm_gpu())
DEFINE_GEMM(gemm_ongpu, on_cuda)

extern "C" void gemm_bin(int m, int n, int k, float alpha, const char* a, int lda, const float* b, int ldb,
                         float* c, int ldc) {
  static Routine routine("gemm_bin");
  const tilesmith::dropin::Product<float> sizes{0, 0, m, n, k, 1, nullptr, lda, b, ldb, 1, c, ldc};
  routine.serve([&](ts_context* context) { return ts_gemm_bin(context, m, n, k, a, lda, b, ldb, c, ldc); },
                [&] { return sizes.key(tilesmith::gemm_bin::id); },
                std::tuple(m, n, k, alpha, a, lda, b, ldb, c, ldc));
}

extern "C" void im2col_cpu(const float* image, int channels, int height, int width, int size, int stride,
                           int pad, float* columns) {
  tilesmith::dropin::im2col(image, channels, {height, size, pad, stride, 1}, {width, size, pad, stride, 1},
                            columns);
}

extern "C" void im2col_cpu_ext(const float* image, int channels, int height, int width, int size_h, int size_w,
                               int pad_h, int pad_w, int stride_h, int stride_w, int dilation_h, int dilation_w,
                               float* columns) {
  tilesmith::dropin::im2col(image, channels, {height, size_h, pad_h, stride_h, dilation_h},
                            {width, size_w, pad_w, stride_w, dilation_w}, columns);
}
// NOLINTEND(misc-use-internal-linkage)
