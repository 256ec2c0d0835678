#include "generators/halide/markers.h"
#include "generators/ops/pixelwise.h"

namespace tilesmith::upsample {
namespace {

using namespace images;
using Halide::cast;

// The two pixels along an axis between which an output lies.
struct Neighbours {
  Neighbours(KernelBuilder& kernel, const Expr& output, int across) {
    const Expr last = kernel[h + across] - 1;
    const Expr factor = cast<int64_t>(kernel[factor_h + across]);
    const Expr index = cast<int64_t>(output);
    // Its position is a fraction of integers, so that no rounding chooses other pixels.
    const Expr has_corners = kernel[mode] == int{linear_corners};
    const Expr numerator = select(has_corners, index * last, max(2 * index + 1 - factor, 0));
    const Expr denominator = select(has_corners, cast<int64_t>(max(kernel[out_h + across] - 1, 1)), 2 * factor);
    first = sealed(cast<int>(numerator / denominator));
    const Expr past = numerator - cast<int64_t>(first) * denominator;
    // An output on a pixel takes it twice by half. A weight of zero would let a neighbour's NaN in.
    second = sealed(min(first + select(past == 0, 0, 1), last));
    of_first = select(past == 0, 0.5F, cast<float>(denominator - past) / cast<float>(denominator));
    of_second = select(past == 0, 0.5F, cast<float>(past) / cast<float>(denominator));
  }

  [[nodiscard]] Expr blend(const std::function<Expr(const Expr&)>& pixel) const {
    return of_first * pixel(first) + of_second * pixel(second);
  }

  Expr first, second;
  Expr of_first, of_second;  // Their weights.
};

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const Array image = input_of(kernel);
  store_each_output(kernel, schedule, [&](const Place& at) {
    const auto pixel = [&](const Expr& x, const Expr& y) { return image({at.channel, x, y, at.item}); };
    if (kernel.is(mode, nearest))
      return pixel(sealed(at.x / kernel[factor_w]), sealed(at.y / kernel[factor_h]));
    const Neighbours across(kernel, at.x, 1);
    return Neighbours(kernel, at.y, 0).blend([&](const Expr& y) {
      return across.blend([&](const Expr& x) { return pixel(x, y); });
    });
  });
}

const Algorithm pixelwise{.name = "pixelwise",
                          .summary = "Fills in the channels of one output pixel after another.",
                          .knobs = pixelwise_knobs,
                          .estimate = pixelwise_estimate,
                          .generate = generate};

}  // namespace

extern const Algorithms algorithms{.on_cpu = {&pixelwise}};

}  // namespace tilesmith::upsample
