// gemm on the GPU, a tile of one result to a thread block. It may win on shapes that cuBLAS's tiles fit badly.
#include "generators/gpu/tiled_product.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/gemm/definition.h"

namespace tilesmith::gemm {

extern const Algorithm tiled{
    .name = "tiled",
    .summary = "Gives each thread block a tile of the result.",
    .knobs =
        [](const Key& key, const Machine&) {
          return key[type_field] == f32 ? gpu::tiling_knobs(size_of(key)) : std::vector<Knob>();
        },
    .estimate =
        [](const Key& key, const Machine&, const Schedule& schedule) {
          return gpu::tiled_product_cycles(gpu::tiling_of(schedule), size_of(key));
        },
    .generate =
        [](KernelBuilder& kernel, const Schedule& schedule) {
          gpu::generate_tiled_product(gpu::tiling_of(schedule), define_product(kernel));
        },
    .phrases = {gpu::tile_phrase}};

}  // namespace tilesmith::gemm
