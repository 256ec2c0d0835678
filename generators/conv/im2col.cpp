// Convolution as a product of the filters with the image's patches. Packing gathers the patches a block at a
// time, so the whole matrix of them never exists. It suits any filter, and wins on small or strided ones.
#include "generators/common/blocked_product.h"
#include "generators/common/task_grid.h"
#include "generators/common/tile_shape.h"
#include "generators/conv/definition.h"

namespace tilesmith::conv {
namespace {

// NHWC gathers a patch's rows in vectors of `chunk` floats, and pads each row to whole vectors.
int chunk_for(int run, int lanes) {
  while (lanes > 1 && (run + lanes - 1) / lanes * lanes > run + run / 8) lanes /= 2;
  return lanes;
}

ProductSize padded_size_of(const Key& key, const Machine& machine) {
  ProductSize size = size_of(key);
  const int run = key[size_w] * key[c];
  const int chunk = chunk_for(run, machine.lanes());
  if (key[layout] == nhwc) size.depth = blocks_of(run, chunk) * chunk * key[size_h];
  return size;
}

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  return blocked_product_knobs(machine, padded_size_of(key, machine));
}

std::optional<double> estimate(const Key& key, const Machine& machine, const Schedule& schedule) {
  const ProductSize size = padded_size_of(key, machine);
  if (key[layout] == nhwc) {
    return blocked_product_cycles(machine, schedule, size,
                                  {3.0 / chunk_for(key[size_w] * key[c], machine.lanes()), 0});
  }
  return blocked_product_cycles(machine, schedule, size, {0, 2.0 / machine.lanes() + 1.0 / key[out_w]});
}

void generate_nhwc(KernelBuilder& kernel, const Schedule& schedule) {
  const Layer layer(kernel);
  const ChannelsLast view(kernel, layer);
  const Expr exact_run = kernel[size_w] * kernel[c];
  const int chunk = chunk_for(known(exact_run).value_or(kernel.lanes()), kernel.lanes());
  const Expr run = kernel.once(round_up(exact_run, chunk));
  const FilterLookup filter = pack_filters_channels_last(kernel, layer, tile_shape(schedule).columns(), run);

  const auto patch = [&](const Site& site) {
    const Expr first_term = first_lane(site.depth);
    const Expr offset = first_term % run + lane;
    const Expr x = site.index % kernel[out_w] * kernel[stride_w] - kernel[pad_left];
    const Expr line = site.index / kernel[out_w];
    const Expr y = line % kernel[out_h] * kernel[stride_h] - kernel[pad_top] + first_term / run;
    return view.padded(x * kernel[c] + offset, y, line / kernel[out_h], below(offset, exact_run, chunk));
  };
  generate_blocked_product(
      kernel, schedule,
      define_product(
          kernel, layer, run * kernel[size_h],
          {.read = [&](const Site& site) { return filter(site.index, site.depth); }},
          {.read = patch, .is_packed = true, .is_stored = false, .grain = Grain::along_depth, .lanes = chunk}));
}

// NCHW patches. The padded image is split into one plane for each phase of the stride, so that the pixels of an
// output row are adjacent there, whatever the term.
Factor planar_patches(KernelBuilder& kernel, const Layer& layer, int lanes) {
  const Expr phases_w = min(kernel[stride_w], kernel[size_w]);
  const Expr phases_h = min(kernel[stride_h], kernel[size_h]);
  const Expr margin = kernel.once((kernel[size_w] - 1) / kernel[stride_w]);
  const Expr pitch = kernel[out_w] + margin;
  const Expr height = kernel[out_h] + (kernel[size_h] - 1) / kernel[stride_h];
  const Expr channel_size = kernel.once(phases_h * phases_w * height * pitch);
  // A vector of pixels spans this many output rows at most.
  const int spanned = known(margin) == 0 ? 1 : (lanes - 2) / kernel.pattern().low[out_w] + 2;
  const Array planes =
      kernel.shared_scratch("planes", {kernel[batch] * kernel[c] * channel_size + lanes + spanned * margin});

  const Var x_block("x_block");
  const Var phase_x("phase_x");
  const Var y("y");
  const Expr x = x_block * lanes + lane;
  const Expr source_y = y * kernel[stride_h] + task % phases_h - kernel[pad_top];
  const Nest rows(planes, {{{y, height}, {task, kernel[batch] * kernel[c] * phases_h, Run::parallel}}});
  const Expr line_length = round_up(pitch, lanes) * kernel[stride_w];
  const Array line = kernel.task_scratch("line", {line_length}, rows, y);
  const Expr source_x = x - kernel[pad_left];
  Nest(line, {{{x_block, line_length / lanes}}})
      .store(
          {{{lane, lanes, Run::vectorized}}}, {x},
          load_or_zero(source_x >= 0 && source_x < select(source_y >= 0 && source_y < kernel[h], kernel[w], 0),
                       layer.image({(task / phases_h * kernel[h] + source_y) * kernel[w] + source_x})));
  rows.store(
      {{{lane, lanes, Run::vectorized}, {x_block, ceil_div(pitch, lanes)}, {phase_x, phases_w}}, {x < pitch}},
      {((task * phases_w + phase_x) * height + y) * pitch + x}, line({x * kernel[stride_w] + phase_x}));

  const Var k("k");
  const Expr depth = terms_per_filter(kernel);
  const auto [tap_x, tap_y, channel] = term_at(kernel, k);
  const Expr plane = tap_y % kernel[stride_h] * phases_w + tap_x % kernel[stride_w];
  const Array starts = kernel.shared_scratch("starts", {depth});
  Nest(starts, {{{k, depth}}})
      .store({}, {k},
             Halide::reinterpret<float>(channel * channel_size +
                                        (plane * height + tap_y / kernel[stride_h]) * pitch +
                                        tap_x / kernel[stride_w]));

  const auto patch = [=, &kernel](const Site& site) {
    const Expr first = first_lane(site.index);
    const Expr start = Halide::reinterpret<int32_t>(starts({site.depth})) +
                       site.item * kernel[c] * channel_size + first / kernel[out_w] * margin + site.index;
    Expr value = planes({start});
    for (int later = 1; later < spanned; ++later) {
      value = select(first % kernel[out_w] + lane >= later * kernel[out_w], planes({start + later * margin}),
                     value);
    }
    return value;
  };
  return {.read = patch, .is_packed = true, .is_stored = false, .grain = Grain::scattered};
}

void generate_nchw(KernelBuilder& kernel, const Schedule& schedule) {
  const Layer layer(kernel);
  const TileShape tile = tile_shape(schedule);
  const FilterLookup filter = pack_plain_filters(kernel, layer, tile.rows);
  const auto pixel = [&](const Site& site) {
    return load_or_zero(
        site.valid, layer.image({(site.item * kernel[c] + site.depth) * kernel[h] * kernel[w] + site.index}));
  };
  generate_blocked_product(
      kernel, schedule,
      define_product(kernel, layer, terms_per_filter(kernel),
                     {.read = [&](const Site& site) { return filter(site.index, site.depth); }},
                     is_pointwise(kernel) ? Factor{.read = pixel, .is_packed = true}
                                          : planar_patches(kernel, layer, tile.lanes)));
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  kernel.fixed(layout) == nhwc ? generate_nhwc(kernel, schedule) : generate_nchw(kernel, schedule);
}

}  // namespace

extern const Algorithm im2col{.name = "im2col", .knobs = knobs, .estimate = estimate, .generate = generate};

}  // namespace tilesmith::conv
