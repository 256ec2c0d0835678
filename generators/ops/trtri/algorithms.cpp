#include "generators/ops/algorithm.h"

namespace tilesmith::trtri {

extern const Algorithm blocked, interleaved, cublas, gpu_small;

extern const Algorithms algorithms{.on_cpu = {&blocked, &interleaved}, .on_gpu = {&cublas, &gpu_small}};

}  // namespace tilesmith::trtri
