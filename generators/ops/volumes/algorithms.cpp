// conv3d and conv_transpose by direct sums. A task copies the rows of the input that some lines of the output
// read, and a register tile is pixels of one line by vectors of filters.
//
// Under conv_transpose's stride, an output meets only every so many taps. So a line's pixels fall into as many
// phases, and a tile takes pixels of one phase.
#include <fmt/format.h>

#include "generators/matmul/tile_store.h"
#include "generators/ops/algorithm.h"
#include "runtime/problem/volumes.h"

namespace tilesmith::volumes {
namespace {

constexpr int most_held = 1 << 18;  // Floats in a task's window, if one tile's takes no more.
constexpr int most_strips = 32;     // Of a task's segment.

const Var line("line");  // Of the output, counted within a task.
const Var phase("phase");
const Var channel("channel");
const std::array taps{Var("tap_z"), Var("tap_y"), Var("tap_x")};

int phases_along(const Key& key, int axis) { return is_transposed(key) ? key[stride + axis] : 1; }
double phase_pixels(const Key& key) { return blocks_of(key[outputs + across], phases_along(key, across)); }
double count_lines(const Key& key) { return 1.0 * key[batch] * key[outputs] * key[outputs + down]; }

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  std::vector<Knob> all = tile_knobs(machine, static_cast<int64_t>(phase_pixels(key)), key[group_filters], 1);
  all.back() = block_knob("band", {1, 2, 4, 8, 16, 32}, static_cast<int64_t>(count_lines(key)));
  all.push_back(split_knob(machine));
  return all;
}

std::optional<double> estimate(const Key& key, const Machine& machine, const Schedule& schedule) {
  const double lines = count_lines(key) * key[groups];
  const double weights = 1.0 * key[group_c] * key[group_filters] * static_cast<double>(product(key, size)) /
                         phases_along(key, down);
  const double depth = weights / key[group_filters] / phases_along(key, across);
  return lines * phases_along(key, across) *
             product_cycles(machine, completed(schedule, "unroll=1"), phase_pixels(key), key[group_filters],
                            depth, 1) +
         stall_cycles(machine, weights * lines / knob_number(schedule, "band"), weights);
}

// The terms along one axis. The loop `taps[axis]` counts those that an output has.
class Terms {
 public:
  Terms(KernelBuilder& kernel, int axis)
      : phases(is_transposed(kernel.pattern().low) ? kernel[stride + axis] : 1),
        most(kernel.once(ceil_div(kernel[size + axis], phases))),
        kernel_(kernel),
        axis_(axis),
        is_transposed_(is_transposed(kernel.pattern().low)) {}

  // The input's pixel, which may lie outside it, and the filter's tap.
  [[nodiscard]] Expr pixel(const Expr& output, const Expr& term) const {
    const Expr distance = term * kernel_[dilation + axis_];
    return is_transposed_ ? sealed((output + kernel_[before + axis_]) / phases) - distance
                          : output * kernel_[stride + axis_] - kernel_[before + axis_] + distance;
  }
  [[nodiscard]] Expr tap(const Expr& output, const Expr& term) const {
    return sealed((output + kernel_[before + axis_]) % phases) + term * phases;
  }
  [[nodiscard]] Expr is_inside(const Expr& pixel) const {
    return pixel >= 0 && pixel < kernel_[pixels + axis_];
  }

  // From one output of a phase to the next, in the input.
  [[nodiscard]] Expr step() const { return is_transposed_ ? 1 : kernel_[stride + axis_]; }
  // The first pixel that the outputs from `first` on may read, and how many so many outputs of each phase may.
  [[nodiscard]] Expr first_pixel(const Expr& first) const {
    return pixel(first, is_transposed_ ? most - 1 : 0);
  }
  [[nodiscard]] Expr span(const Expr& count) const {
    return (count - 1) * step() + (most - 1) * kernel_[dilation + axis_] + (is_transposed_ ? 2 : 1);
  }

  Expr phases, most;

 private:
  const KernelBuilder& kernel_;
  int axis_;
  bool is_transposed_;
};

// (filter in its panel, channel, tap across, down, through, panel, group)
Array pack_filters(KernelBuilder& kernel, int width) {
  const Var group("group");
  const Expr count = kernel[group_filters];
  const Expr filter = panel * width + lane;
  const Shape window{{kernel[size + across]}, {kernel[size + down]}, {kernel[size]}};
  const bool has_filters_inside = is_transposed(kernel.pattern().low);
  const Array weights = kernel.input(
      Operand::weights, {window[0], window[1], window[2], {kernel[group_c] * count}, {kernel[groups]}});
  const Expr own = min(filter, count - 1);
  const auto packed = kernel.packed_weights({{width},
                                             {kernel[group_c]},
                                             window[0],
                                             window[1],
                                             window[2],
                                             {ceil_div(count, width)},
                                             {kernel[groups]}});
  Nest(packed.written, {{{taps[across], window[0].extent},
                         {taps[down], window[1].extent},
                         {taps[through], window[2].extent},
                         {channel, kernel[group_c]},
                         {panel, ceil_div(count, width)},
                         {group, kernel[groups]}}})
      .store({{{lane, width}}}, {lane, channel, taps[across], taps[down], taps[through], panel, group},
             only_if(filter < count,
                     weights({taps[across], taps[down], taps[through],
                              has_filters_inside ? channel * count + own : own * kernel[group_c] + channel,
                              group})));
  return packed.read;
}

// A task takes a group, a band of lines, a segment of each phase, and some panels of filters.
class Task {
 public:
  Task(KernelBuilder& kernel, const Schedule& schedule)
      : kernel_(kernel),
        tile_(tile_shape(schedule)),
        terms_{Terms(kernel, through), Terms(kernel, down), Terms(kernel, across)},
        phases_(terms_[across].phases),
        phase_pixels_(kernel.once(ceil_div(kernel[outputs + across], phases_))),
        room_(kernel.once(most_held / (terms_[through].most * terms_[down].most * kernel[group_c]))),
        segments_(kernel, ceil_div(phase_pixels_, tile_.mr),
                  kernel.once(clamp((room_ - terms_[across].span(1)) / terms_[across].step() / tile_.mr, 1,
                                    most_strips))),
        span_(kernel.once(terms_[across].span(min(segments_.size * tile_.mr, phase_pixels_)))),
        grid_(kernel, knob_text(schedule, "split"),
              {kernel[batch] * kernel[outputs] * kernel[outputs + down],
               kernel.once(clamp(room_ / span_, 1, knob_number(schedule, "band")))},
              {ceil_div(kernel[group_filters], tile_.nr()), max_size},
              kernel.once(kernel[groups] * segments_.count),
              kernel.threads_for(
                  {output_size(),
                   terms_[through].most * terms_[down].most * terms_[across].most * kernel[group_c] + 8}),
              output_size() / kernel[filters] > kernel[group_filters]),
        group_(sealed(grid_.item / segments_.count)),
        segment_(elements_of(segments_[grid_.item % segments_.count], tile_.mr, phase_pixels_)),
        output_{sealed(own_line() / kernel[outputs + down] % kernel[outputs]),
                sealed(own_line() % kernel[outputs + down]), segment_.first * phases_ + phase} {}

  void generate() const {
    const Expr phase_end = known(kernel_[outputs + across] % phases_) == 0
                               ? phase_pixels_
                               : sealed((kernel_[outputs + across] - phase + phases_ - 1) / phases_);
    const Share rows{segment_.first, sealed(min(segment_.count, phase_end - segment_.first)), segment_.most};
    const Share columns = elements_of({grid_.columns.first + panel, 1, 1}, tile_.nr(), kernel_[group_filters]);
    const Result result = this->result();
    const Destination destination(kernel_, result, needs_staging(result, false), tile_.lanes,
                                  {rows, columns, group_},
                                  {{{strip, segments_.size}}, {strip * tile_.mr < rows.count}},
                                  {{{line, grid_.rows.most},
                                    {phase, kernel_.once(min(phases_, kernel_[outputs + across]))},
                                    {panel, grid_.columns.most},
                                    grid_.loop},
                                   {line < grid_.rows.count, panel < grid_.columns.count}});

    const Terms& x = terms_[across];
    const Expr start = sealed(x.first_pixel(segment_.first * phases_));
    const Array window = copy_window(destination.nest(), start);
    const Expr pixel = strip * tile_.mr + row;
    const Expr place = x.pixel(output_[across], taps[across]) - start + pixel * x.step();
    store_tile(kernel_, destination,
               {.shape = tile_,
                .rows = {rows.first + strip * tile_.mr, phase_end},
                .columns = {columns.first, kernel_[group_filters]},
                .depth = Loops{{{channel, kernel_[group_c]}}} + terms_along(across) + terms_along(down) +
                         terms_along(through),
                .term = window({place * kernel_[group_c] + channel, taps[down], taps[through], line}) *
                        pack_filters(kernel_, tile_.nr())({column_in(tile_), channel, tap(across), tap(down),
                                                           tap(through), grid_.columns.first + panel, group_})},
               {pixel, column_in(tile_)});
  }

 private:
  [[nodiscard]] Expr own_line() const { return grid_.rows.first + line; }
  [[nodiscard]] Expr size_of(Field sizes, Field channels) const {
    return kernel_[batch] * kernel_[sizes] * kernel_[sizes + down] * kernel_[sizes + across] *
           kernel_[channels];
  }
  [[nodiscard]] Expr output_size() const { return size_of(outputs, filters); }
  [[nodiscard]] Expr tap(int axis) const { return terms_[axis].tap(output_[axis], taps[axis]); }
  [[nodiscard]] Expr pixel(int axis) const { return terms_[axis].pixel(output_[axis], taps[axis]); }

  // The window has the padding across, but no row outside the input.
  [[nodiscard]] Loops terms_along(int axis) const {
    const Expr exists =
        known(kernel_[size + axis] % terms_[axis].phases) == 0 ? truth(true) : tap(axis) < kernel_[size + axis];
    return {{{taps[axis], terms_[axis].most}},
            {sealed_condition(axis == across ? exists : exists && terms_[axis].is_inside(pixel(axis)))}};
  }

  // A cell's row is a pixel of the current line and phase.
  [[nodiscard]] Result result() const {
    const Shape shape{{output_size()}};
    const auto filter = [this](const Cell& cell) { return cell.item * kernel_[group_filters] + cell.column; };
    return {.out = kernel_.output(shape),
            .at =
                [=, this](const Cell& cell) {
                  return std::vector{(own_line() * kernel_[outputs + across] + cell.row * phases_ + phase) *
                                         kernel_[filters] +
                                     filter(cell)};
                },
            .bias = [=, bias = kernel_.input(Operand::bias, {{kernel_[filters]}})](
                        const Cell& cell) { return bias({filter(cell)}); },
            .epilogue = Epilogue(kernel_, shape)};
  }

  // (pixel from `start` on and channel, term down, term through, line). A pixel's last vector spills into the
  // next.
  [[nodiscard]] Array copy_window(const Nest& nest, const Expr& start) const {
    const int lanes = kernel_.lanes();
    Array window = kernel_.task_scratch(
        "window",
        {odd_lines(span_ * kernel_[group_c] + lanes), terms_[down].most, terms_[through].most, grid_.rows.most},
        nest, task);
    const Var copied("copied");
    const Expr item = own_line() / kernel_[outputs + down] / kernel_[outputs];
    const Expr input_row =
        sealed((item * kernel_[pixels] + pixel(through)) * kernel_[pixels + down] + pixel(down));
    const Expr x = start + copied;
    const Expr own = vec * lanes + lane;
    const Array image = kernel_.input(Operand::x, {{size_of(pixels, c)}});
    const Expr value =
        image({(input_row * kernel_[pixels + across] + clamp(x, 0, kernel_[pixels + across] - 1)) * kernel_[c] +
               group_ * kernel_[group_c] + own});
    Nest(window, Loops{{{copied, span_}}} + terms_along(down) + terms_along(through) +
                     Loops{{{line, grid_.rows.most}}, {line < grid_.rows.count}})
        .store({{{lane, lanes, Run::vectorized}, {vec, ceil_div(kernel_[group_c], lanes)}}},
               {copied * kernel_[group_c] + own, taps[down], taps[through], line},
               load_or_zero(own < select(terms_[across].is_inside(x), kernel_[group_c], 0), value));
    return window;
  }

  KernelBuilder& kernel_;
  TileShape tile_;
  std::array<Terms, 3> terms_;
  Expr phases_, phase_pixels_;  // Across. The first phase has the most pixels.
  Expr room_;                   // How many pixels across a window may have, in all its lines.
  EvenShares segments_;         // Of a phase's strips.
  Expr span_;                   // The pixels across a window.
  TaskGrid grid_;
  Expr group_;
  Share segment_;
  std::array<Expr, 3> output_;  // Along each axis: the first of the current line and phase.
};

const Algorithm direct{
    .name = "direct",
    .summary = "Copies a window of the input, and multiplies its pixels with vectors of filters.",
    .knobs = knobs,
    .estimate = estimate,
    .generate = [](KernelBuilder& kernel, const Schedule& schedule) { Task(kernel, schedule).generate(); },
    .weight_layout =
        [](const Key& key, const Schedule& schedule) {
          const int width = tile_shape(schedule).nr();
          return WeightLayout{padding_growth(key[group_filters], width),
                              fmt::format("taps in panels of {}", width)};
        }};

}  // namespace
}  // namespace tilesmith::volumes

namespace tilesmith::conv3d {
extern const Algorithms algorithms{.on_cpu = {&volumes::direct}};
}

namespace tilesmith::conv_transpose {
extern const Algorithms algorithms{.on_cpu = {&volumes::direct}};
}
