// Each operation's list of algorithms for each device.
#include "generators/algorithm.h"

namespace tilesmith {

namespace gemm {
extern const Algorithm packed, unrolled, shallow, streaming, dot, split, paired, strassen, cublas, cublas_tf32,
    tiled, tiny;
}
namespace gemm_bin {
extern const Algorithm packed, tables;
}
namespace conv {
extern const Algorithm im2col, im2row, im2col_fast, direct, depthwise, winograd, winograd_paired, cublas,
    cublas_tf32, implicit, gpu_direct, gpu_depthwise;
}
namespace trtri {
extern const Algorithm blocked, interleaved, cublas, gpu_small;
}

std::span<const Algorithm* const> algorithms_for(const Key& key) {
  using List = std::vector<const Algorithm*>;
  // In the order of operations().
  static const std::vector<List> on_cpu{
      {&gemm::packed, &gemm::unrolled, &gemm::shallow, &gemm::streaming, &gemm::dot, &gemm::split,
       &gemm::paired, &gemm::strassen},
      {&conv::im2col, &conv::im2row, &conv::im2col_fast, &conv::direct, &conv::depthwise, &conv::winograd,
       &conv::winograd_paired},
      {&gemm_bin::packed, &gemm_bin::tables},
      {&trtri::blocked, &trtri::interleaved},
  };
  static const std::vector<List> on_gpu{
      {&gemm::cublas, &gemm::cublas_tf32, &gemm::tiled, &gemm::tiny},
      {&conv::cublas, &conv::cublas_tf32, &conv::implicit, &conv::gpu_direct, &conv::gpu_depthwise},
      {},
      {&trtri::cublas, &trtri::gpu_small},
  };
  return (is_on_gpu(key) ? on_gpu : on_cpu).at(key[0]);
}

}  // namespace tilesmith
