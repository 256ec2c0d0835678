#include "generators/ops/pixelwise.h"

namespace tilesmith::scale {
namespace {

using namespace images;

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const Array image = input_of(kernel);
  const Array factors = kernel.input(Operand::y, {{kernel[c]}, {kernel[batch]}});
  const Array bias = kernel.input(Operand::bias, {{kernel[c]}});
  store_each_output(kernel, schedule, [&](const Place& at) {
    return image({at.channel, at.x, at.y, at.item}) * factors({at.channel, at.item}) + bias({at.channel});
  });
}

const Algorithm pixelwise{.name = "pixelwise",
                          .summary = "Scales the channels of one pixel after another.",
                          .knobs = pixelwise_knobs,
                          .estimate = pixelwise_estimate,
                          .generate = generate};

}  // namespace

extern const Algorithms algorithms{.on_cpu = {&pixelwise}};

}  // namespace tilesmith::scale
