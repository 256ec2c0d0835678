#include "generators/ops/algorithm.h"

namespace tilesmith::gemm {

extern const Algorithm packed, unrolled, shallow, streaming, dot, split, paired, strassen, cublas, cublas_tf32,
    tiled, tiny;

extern const Algorithms algorithms{
    .on_cpu = {&packed, &unrolled, &shallow, &streaming, &dot, &split, &paired, &strassen},
    .on_gpu = {&cublas, &cublas_tf32, &tiled, &tiny}};

}  // namespace tilesmith::gemm
