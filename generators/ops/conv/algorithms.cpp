#include "generators/ops/algorithm.h"

namespace tilesmith::conv {

extern const Algorithm im2col, im2row, im2col_fast, direct, depthwise, grouped, winograd, winograd_paired,
    cublas, cublas_tf32, implicit, gpu_direct, gpu_depthwise;

extern const Algorithms algorithms{
    .on_cpu = {&im2col, &im2row, &im2col_fast, &direct, &depthwise, &grouped, &winograd, &winograd_paired},
    .on_gpu = {&cublas, &cublas_tf32, &implicit, &gpu_direct, &gpu_depthwise}};

}  // namespace tilesmith::conv
