// libtilesmith_darknet.so: darknet's matrix products and im2col.
#include "runtime/cpu.h"
#include "runtime/dropin/product.h"
#include "runtime/problem/gemm_bin.h"

namespace tilesmith::dropin {
namespace {

void multiply(Routine& routine, Device device, int trans_a, int trans_b, int m, int n, int k, float alpha,
              const float* a, int lda, const float* b, int ldb, float beta, float* c, int ldc) {
  const Product<float> product{
      trans_a == 0 ? 0 : 1, trans_b == 0 ? 0 : 1, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc};
  const auto compute = [&](ts_context* context) {
    if (device == on_cpu) return product(context);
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
  int64_t extent, outputs, stride;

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
DEFINE_GEMM(gemm_gpu, on_cuda)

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
  using tilesmith::dropin::Axis;
  const auto axis = [&](int extent) {
    return Axis{extent, std::max((extent + 2 * pad - size) / stride + 1, 0), stride};
  };
  const Axis down = axis(height);
  const Axis across = axis(width);
  const int64_t taps = int64_t{channels} * size * size;
  const int64_t pixels = down.outputs * across.outputs;
#pragma omp parallel for num_threads(tilesmith::usable_cpus()) if (taps * pixels > 1 << 16)
  for (int64_t tap = 0; tap < taps; ++tap) {
    tilesmith::dropin::gather(image + tap / size / size * height * width, down, across, tap / size % size - pad,
                              tap % size - pad, columns + tap * pixels);
  }
}
// NOLINTEND(misc-use-internal-linkage)
