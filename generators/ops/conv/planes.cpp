#include "generators/ops/conv/planes.h"

#include "generators/halide/markers.h"

namespace tilesmith::conv {

Planes::Planes(KernelBuilder& kernel, const Expr& rows, const Expr& columns, int lanes, int alignment)
    : pitch(
          kernel.once(round_up(columns + last_tap(kernel, size_w, dilation_w) / kernel[stride_w], alignment))),
      margin(kernel.once(pitch - columns)),
      kernel_(kernel),
      lanes_(lanes),
      // A generic kernel copies both phases of a stride of 2, so that it can take them apart by shuffles.
      phases_w_(known(kernel[stride_w]) == 2 && !known(kernel[size_w])
                    ? 2
                    : kernel.once(min(kernel[stride_w], last_tap(kernel, size_w, dilation_w) + 1))),
      phases_h_(kernel.once(min(kernel[stride_h], last_tap(kernel, size_h, dilation_h) + 1))),
      height_(kernel.once(rows + last_tap(kernel, size_h, dilation_h) / kernel[stride_h])),
      // A row's last vector spills into the next row, and the last row's into spare room.
      plane_size_(kernel.once(height_ * pitch + lanes)) {
  size = kernel.once(phases_h_ * phases_w_ * plane_size_);
}

Expr Planes::start_of(const Expr& tap_x, const Expr& tap_y) const {
  const Expr x = tap_x * kernel_[dilation_w];
  const Expr y = tap_y * kernel_[dilation_h];
  return (y % kernel_[stride_h] * phases_w_ + x % kernel_[stride_w]) * plane_size_ +
         y / kernel_[stride_h] * pitch + x / kernel_[stride_w];
}

void Planes::fill(const Layer& layer, const Source& source, const Array& target, const Expr& first,
                  const Loops& outer) const {
  const Var phase_x("phase_x");
  const Var phase_y("phase_y");
  const Var plane_x("plane_x");
  const Var plane_y("plane_y");
  const Expr x = (source.first_x + plane_x * lanes_) * kernel_[stride_w] - kernel_[pad_left];
  const Expr y = (source.first_y + plane_y) * kernel_[stride_h] + phase_y - kernel_[pad_top];
  const int stride = known(phases_w_) ? known(kernel_[stride_w]).value_or(0) : 0;
  const Expr vectors = ceil_div(pitch, lanes_);
  // Unrolled, only the vectors at a row's ends have masks.
  const bool is_short = known(vectors * kernel_[stride_w]).value_or(INT32_MAX) <= 16 && known(source.first_x) &&
                        known(kernel_[w]) && stride > 0;
  Loops row{{{lane, lanes_, Run::vectorized}, {phase_x, phases_w_, stride == 2 ? Run::unrolled : Run::serial}}};
  const auto vector_at = [&](int vector) {
    return layer.row_vector(x + vector * lanes_, lanes_, y, source.item, source.channel, true);
  };
  const Expr is_inside =
      is_short || stride == 0 || stride > 2
          ? truth(false)
          : branch("is_inside", vector_at(0).is_inside && vector_at(stride - 1).is_inside, row);
  row.loops.push_back({plane_x, vectors, is_short ? Run::unrolled : Run::serial});
  const Expr has_row = branch("has_row", y >= 0 && y < kernel_[h], row);
  const auto dense = [&](int vector) {
    return select(is_inside, vector_at(vector).inside, vector_at(vector).padded);
  };
  const auto alternate = [&](int phase) {
    std::vector<int> picks(lanes_);
    for (int i = 0; i < lanes_; ++i) picks[i] = 2 * i + phase;
    return shuffled(dense(0), dense(1), picks);
  };
  const auto scattered = [&] {
    const Expr at = x + lane * kernel_[stride_w] + phase_x;
    const Expr pixel = y * kernel_[w] + clamp(at, 0, kernel_[w] - 1);
    return select(at >= 0 && at < kernel_[w],
                  layer.image({layer.image_offset(source.channel, pixel, source.item)}), 0.0F);
  };
  const Expr value = stride == 1   ? dense(0)
                     : stride == 2 ? select(phase_x == 0, alternate(0), alternate(1))
                                   : scattered();
  Nest(target, Loops{{{phase_y, phases_h_}, {plane_y, height_}}} + outer)
      .store(
          row,
          {first + (phase_y * phases_w_ + phase_x) * plane_size_ + plane_y * pitch + plane_x * lanes_ + lane},
          select(has_row, value, 0.0F));
}

double planes_size(const Key& key, int rows, int columns) {
  const auto side = [&](int64_t reach, int stride, int outputs) {
    const int64_t margin = (reach - 1) / key[stride];
    return static_cast<double>(std::min<int64_t>(key[stride], reach) * (outputs + margin));
  };
  return side(reach_h(key), stride_h, rows) * side(reach_w(key), stride_w, columns);
}

}  // namespace tilesmith::conv
