// Convolution as im2col and cuBLAS. It serves untuned layers on the GPU, and is the kernel for the others to
// beat. Each round gathers as many patches as the workspace holds, multiplies them, and applies the epilogue.
#include "generators/gpu/cublas.h"

#include "generators/gpu/thread_block.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/conv/definition.h"

namespace tilesmith::conv {
namespace {

using namespace gpu;

std::optional<double> estimate(const Key& key, const Machine& /*machine*/, const Schedule& schedule) {
  const ProductSize size = size_of(key);
  return cublas_cycles(schedule, size) + 2 * launch_overhead_cycles +
         size.batch * size.rows * size.columns * size.depth / key[group_filters] / 150;
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const Layer layer(kernel);
  const bool is_nhwc = layer.is_nhwc();
  const Expr depth = kernel.once(terms_per_filter(kernel));
  const Expr bank_rows = kernel[group_filters];
  const Factor patches = plain_patches(kernel, layer);
  const Product whole = define_product(kernel, layer, is_nhwc, depth, plain_filters(kernel, layer), patches);
  // The filters of a round's items must lie a constant stride apart: those of one image's groups, or the same.
  const auto [pixels, items] = Round(kernel, kernel.once(is_nhwc ? whole.rows : whole.columns), whole.batch,
                                     bank_rows + (is_pointwise(kernel) ? 0 : depth), kernel[groups]);
  const Matrix filter_bank{address_of(Operand::weights), depth,
                           select(kernel[groups] > 1, bank_rows * depth, 0), truth(is_nhwc)};

  // The patches have their pixels down the rows in NHWC, and across the columns in NCHW.
  const Expr area = kernel[h] * kernel[w];
  Matrix gathered{
      plus_elements(address_of(Operand::x), layer.image_offset(0, pixels.first, items.first), layer.image.type),
      is_nhwc ? kernel[c] : area, is_nhwc ? depth : depth * area};
  if (!is_pointwise(kernel)) {
    const Expr capacity = items.most * pixels.most * depth;
    gathered = {kernel.device_workspace(Halide::cast<int64_t>(capacity) * layer.image.type.bytes()),
                is_nhwc ? depth : pixels.count, kernel.once(pixels.count * depth)};
    const Expr within = element % gathered.stride;
    store_elements(kernel.output({{capacity}}, gathered.address, layer.image.type),
                   items.count * gathered.stride, {element},
                   patches.read({pixels.first + (is_nhwc ? within / depth : within % pixels.count),
                                 is_nhwc ? within % depth : within / pixels.count,
                                 items.first + element / gathered.stride, truth(true)}));
  }

  multiply_with_epilogue(kernel, schedule,
                         is_nhwc ? BlasCall{pixels.count, bank_rows, depth, items.count, gathered, filter_bank}
                                 : BlasCall{bank_rows, pixels.count, depth, items.count, filter_bank, gathered},
                         whole.result,
                         is_nhwc ? Cell{pixels.first, 0, items.first} : Cell{0, pixels.first, items.first},
                         items.most * pixels.most * bank_rows);
}

}  // namespace

extern const Algorithm cublas{.name = "cublas",
                              .summary = "Gathers the image's patches, and calls cuBLAS.",
                              .knobs = cublas_knobs,
                              .estimate = estimate,
                              .generate = generate};
extern const Algorithm cublas_tf32{.name = "cublas_tf32",
                                   .summary = "Gathers the image's patches, and calls cuBLAS with TF32.",
                                   .accuracy = Accuracy::tf32,
                                   .knobs = tf32_knobs,
                                   .estimate = estimate,
                                   .generate = generate};

}  // namespace tilesmith::conv
