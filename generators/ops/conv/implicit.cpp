// Implicit im2col on the GPU: a tiled product that gathers patches as it stages them, so that their matrix
// never exists.
#include "generators/gpu/tiled_product.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/conv/definition.h"

namespace tilesmith::conv {
namespace {

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const Layer layer(kernel);
  gpu::generate_tiled_product(gpu::tiling_of(schedule),
                              define_product(kernel, layer, layer.is_nhwc(), terms_per_filter(kernel),
                                             plain_filters(kernel, layer), plain_patches(kernel, layer)));
}

}  // namespace

extern const Algorithm implicit{
    .name = "implicit",
    .summary = "Gives each thread block a tile of the output, and gathers patches as it stages them.",
    .knobs = [](const Key& key, const Machine&) { return gpu::tiling_knobs(size_of(key)); },
    .estimate =
        [](const Key& key, const Machine&, const Schedule& schedule) {
          return gpu::tiled_product_cycles(gpu::tiling_of(schedule), size_of(key));
        },
    .generate = generate,
    .phrases = {gpu::tile_phrase}};

}  // namespace tilesmith::conv
