#include "generators/ops/algorithm.h"

namespace tilesmith::gemm_bin {

extern const Algorithm packed, tables;

extern const Algorithms algorithms{.on_cpu = {&packed, &tables}};

}  // namespace tilesmith::gemm_bin
