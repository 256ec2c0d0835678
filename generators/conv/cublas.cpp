// Convolution as im2col and cuBLAS. It serves untuned layers on the GPU, and is the kernel for the others to
// beat. Each round gathers as many patches as the workspace holds, sets their outputs to the bias, and adds the
// product.
#include "generators/gpu/cublas.h"

#include "generators/conv/definition.h"
#include "generators/gpu/thread_block.h"

namespace tilesmith::conv {
namespace {

using namespace gpu;

constexpr int most_gathered = 1 << 25;  // Floats.

std::optional<double> estimate(const Key& key, const Machine& /*machine*/, const Schedule& schedule) {
  const ProductSize size = size_of(key);
  return cublas_cycles(schedule, size) + 2 * launch_overhead_cycles +
         size.batch * size.rows * size.columns * size.depth / key[filters] / 150;
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const Layer layer(kernel);
  const bool is_nhwc = kernel.fixed(layout) == nhwc;
  const Expr depth = kernel.once(terms_per_filter(kernel));
  const Factor patches = plain_patches(kernel, layer);
  const Product whole = define_product(kernel, layer, depth, plain_filters(kernel, layer), patches);
  const Expr all_pixels = kernel.once(is_nhwc ? whole.rows : whole.columns);

  // A round takes several whole items, or some pixels of one.
  const Expr fitting = is_pointwise(kernel) ? Expr(max_size) : most_gathered / depth;
  const Expr most_pixels = kernel.once(min(all_pixels, fitting));
  const Expr most_items = kernel.once(clamp(fitting / all_pixels, 1, whole.batch));
  const Expr parts = kernel.once(ceil_div(all_pixels, most_pixels));
  const Expr round = kernel.repeat(parts * ceil_div(whole.batch, most_items));
  const Expr first_pixel = kernel.once(round % parts * most_pixels);
  const Expr first_item = kernel.once(round / parts * most_items);
  const Expr pixels = kernel.once(min(most_pixels, all_pixels - first_pixel));
  const Expr items = kernel.once(min(most_items, whole.batch - first_item));

  // Both the patches and the outputs have their pixels down the rows in NHWC, and across the columns in NCHW.
  const auto site = [&](const Expr& others) {
    return Site{first_pixel + (is_nhwc ? element / others : element % pixels),
                is_nhwc ? element % others : element / pixels % others,
                is_nhwc ? Expr(0) : first_item + element / (pixels * others), Halide::Internal::const_true()};
  };
  const auto out_offset = [&](const Site& at) {
    return is_nhwc ? whole.at(at.index, at.depth, 0)[0] : whole.at(at.depth, at.index, at.item)[0];
  };
  const Site output = site(kernel[filters]);
  store_elements(layer.out, items * pixels * kernel[filters], out_offset(output), layer.bias({output.depth}));

  Matrix gathered{address_of(Operand::x), is_nhwc ? depth : pixels, pixels * depth};
  if (!is_pointwise(kernel)) {
    const Expr capacity = most_items * most_pixels * depth;
    gathered.address = kernel.device_workspace(Halide::cast<int64_t>(capacity) * int{sizeof(float)});
    store_elements(kernel.output({{capacity}}, gathered.address), items * pixels * depth, element,
                   patches.read(site(depth)));
  }

  const Matrix filter_bank{address_of(Operand::weights), depth, 0, Halide::Internal::make_bool(is_nhwc)};
  const Matrix out{address_of(Operand::out, out_offset({first_pixel, 0, first_item})), whole.columns,
                   whole.rows * whole.columns};
  multiply_with_cublas(kernel, schedule,
                       {.rows = is_nhwc ? pixels : whole.rows,
                        .columns = is_nhwc ? whole.columns : pixels,
                        .depth = depth,
                        .batch = items,
                        .beta = 1.0F},
                       is_nhwc ? gathered : filter_bank, is_nhwc ? filter_bank : gathered, out);
}

}  // namespace

extern const Algorithm cublas{
    .name = "cublas", .knobs = cublas_knobs, .estimate = estimate, .generate = generate};
extern const Algorithm cublas_tf32{.name = "cublas_tf32",
                                   .accuracy = Accuracy::tf32,
                                   .knobs = cublas_knobs,
                                   .estimate = estimate,
                                   .generate = generate};

}  // namespace tilesmith::conv
