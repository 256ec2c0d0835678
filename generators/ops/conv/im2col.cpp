// Convolution as a product of the filters with the image's patches. Packing gathers the patches a block at a
// time, so the whole matrix of them never exists. It suits any filter, and wins on 1x1 layers, whose patches it
// can read in place.
#include <fmt/format.h>

#include "generators/cost/tile_shape.h"
#include "generators/loops/task_grid.h"
#include "generators/matmul/fast_product.h"
#include "generators/matmul/paired_sums.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/conv/definition.h"
#include "generators/ops/conv/magnitudes.h"
#include "generators/ops/conv/planes.h"

namespace tilesmith::conv {
namespace {

bool is_packed(const Schedule& schedule) { return knob_text(schedule, "pack") == "patches"; }

// NHWC gathers a patch's runs in vectors, and pads each run to a multiple of this.
int chunk_for(int run) {
  int lanes = cache_line;
  while (lanes > 1 && (run + lanes - 1) / lanes * lanes > run + run / 8) lanes /= 2;
  return lanes;
}

int run_length(const Key& key) { return conv::run_length(key, key[groups] == 1 && key[dilation_w] == 1); }

// A patch of one pixel is its only run, which needs no padding.
double run_growth(const Key& key) {
  if (key[layout] == nchw || is_single_pixel(key)) return 1;
  return padding_growth(run_length(key), chunk_for(run_length(key)));
}

// With pixels down the rows, the register tile's vectors hold filters.
bool takes_pixel_rows(const Key& key, const Schedule& schedule) {
  return key[layout] == nhwc || schedule.word != "im2col";
}

ProductSize padded_size_of(const Key& key, bool has_pixel_rows) {
  ProductSize size = size_of(key, has_pixel_rows);
  size.depth = std::round(size.depth * run_growth(key));
  return size;
}

// NCHW patches come from a padded copy of the whole image, which must stay within the workspace's limit.
bool fits_workspace(const Key& key) {
  const double copied =
      (planes_size(key, key[out_h], key[out_w]) + 16.0 * key[stride_h] * key[stride_w]) * key[batch] * key[c];
  return key[layout] == nhwc || (is_single_pixel(key) && key[stride_h] * key[stride_w] == 1) ||
         copied + 1.0 * key[group_c] * key[size_h] * key[size_w] <=
             2.0 * static_cast<double>(operand_bytes(key)[Operand::x]) / sizeof(float) + (1 << 18);
}

std::vector<Knob> knobs(const Key& key, const Machine& machine, bool has_pixel_rows) {
  if (!fits_workspace(key)) return {};
  std::vector<Knob> knobs = blocked_product_knobs(machine, padded_size_of(key, has_pixel_rows));
  knobs.push_back({"pack", {"patches"}});
  if (is_single_pixel(key) && !is_16_bit(input_type(key))) knobs.back().values.emplace_back("none");
  add_kr_knob(knobs, key, machine);
  return knobs;
}

double gathering_cycles(const Key& key, const Machine& machine, const Schedule& schedule) {
  if (key[layout] == nhwc) return 3.0 / std::min(chunk_for(run_length(key)), machine.lanes());
  if (takes_pixel_rows(key, schedule)) return 3.0 / tile_shape(schedule).mr;
  return 2.0 / machine.lanes() + (is_single_pixel(key) ? 0 : 1.0 / key[out_w]);
}

std::optional<double> estimate(const Key& key, const Machine& machine, const Schedule& schedule) {
  const bool has_pixel_rows = takes_pixel_rows(key, schedule);
  const ProductSize size = padded_size_of(key, has_pixel_rows);
  const double packing = is_packed(schedule) ? gathering_cycles(key, machine, schedule) : 0;
  double cycles = blocked_product_cycles(
      machine, schedule, size, has_pixel_rows ? PackingCycles{packing, 0} : PackingCycles{0, packing});
  if (key[layout] == nhwc) return cycles;
  // In place, each term takes a new cache line.
  if (!is_packed(schedule)) cycles *= key[h] * key[w] <= 256 ? 1.01 : 1.05;
  return cycles + (has_pixel_rows ? size.batch * size.rows * size.columns * 4 / machine.lanes() : 0);
}

WeightLayout panel_layout(const Key& key, const Schedule& schedule) {
  const TileShape tile = tile_shape(schedule);
  const int width = takes_pixel_rows(key, schedule) ? tile.nr() : tile.mr;
  const double terms = padded_size_of(key, true).depth;
  return {panel_growth(key, width) * run_growth(key) * blocks_of(terms, tile.kr) / terms,
          fmt::format("panels of {}x{}", width, tile.kr)};
}

Factor stored_filters(const FilterLookup& filter, int kr) {
  return {.read = [=](const Site& site) { return filter(site.index, site.depth, site.item); }, .kr = kr};
}

Product nhwc_product(KernelBuilder& kernel, const Layer& layer, const Schedule& schedule) {
  const TileShape tile = tile_shape(schedule);
  const Runs runs(kernel, kernel[groups] == 1 && kernel[dilation_w] == 1);
  const int chunk = known(runs.length) ? chunk_for(*known(runs.length)) : kernel.lanes();
  const Expr run = is_single_pixel(kernel) ? runs.length : kernel.once(round_up(runs.length, chunk));
  const int lanes = std::min(chunk, kernel.lanes());
  const FilterLookup filter = pack_filters_in_runs(kernel, layer, {tile.nr(), tile.kr}, runs, run);

  const auto pixel = [&](const Site& site) {
    const auto [x, y, item] = corner_of(kernel, site);
    return load_or_zero(
        site.valid,
        layer.image({is_pointwise(kernel) ? layer.image_offset(site.depth, site.index, site.item)
                                          : layer.image_offset(site.depth, y * kernel[w] + x, item)}));
  };
  const auto patch = [=, &kernel, &layer](const Site& site) {
    const auto [x, y, item] = corner_of(kernel, site);
    const Expr index = first_lane(site.depth) / run;
    const Expr offset = first_lane(site.depth) % run;
    const Expr first = (x + index % runs.across * kernel[dilation_w]) * kernel[c] +
                       layer.group_of(site.item) * kernel[group_c] + offset;
    return select(below(offset + lane, runs.length, chunk),
                  layer.row_vector(first, lanes, y + index / runs.across * kernel[dilation_h], item).padded,
                  0.0F);
  };
  Factor patches{
      .read = patch, .is_packed = true, .is_stored = false, .contiguous = Contiguous::depth, .lanes = lanes};
  if (is_single_pixel(kernel))
    patches = {
        .read = pixel, .is_packed = is_packed(schedule), .contiguous = Contiguous::depth, .lanes = tile.lanes};
  return define_product(kernel, layer, true, run * runs.across * kernel[size_h],
                        stored_filters(filter, tile.kr), patches);
}

// `lanes` pixels at a time, or one if it is 1.
Factor planar_patches(KernelBuilder& kernel, const Layer& layer, int lanes) {
  const Planes planes(kernel, kernel[out_h], kernel[out_w], kernel.lanes());
  // A vector of pixels spans this many output rows at most.
  const int spanned =
      known(planes.margin) == 0 || lanes == 1 ? 1 : (lanes - 2) / kernel.pattern().low[out_w] + 2;
  const Expr channels = kernel.once(kernel[batch] * kernel[c]);
  const Array copy =
      kernel.shared_scratch("planes", {channels * planes.size + lanes + spanned * planes.margin});
  const Var channel("channel");
  const Expr each = kernel.once(ceil_div(channels, layer.threads));
  planes.fill(layer, {0, task * each + channel}, copy, (task * each + channel) * planes.size,
              {{{channel, each}, {task, layer.threads, Run::parallel}}, {task * each + channel < channels}});

  std::function<Expr(const Expr&)> start_of = [=, &kernel](const Expr& k) {
    const Term term = term_at(kernel, k);
    return term.channel * planes.size + planes.start_of(term.x, term.y);
  };
  if (known(kernel[size_h] * kernel[size_w]) != 1) {
    const Var k("k");
    const Array starts = kernel.shared_scratch("starts", {terms_per_filter(kernel)});
    Nest(starts, {{{k, terms_per_filter(kernel)}}}).store({}, {k}, Halide::reinterpret<float>(start_of(k)));
    start_of = [=](const Expr& term) { return Halide::reinterpret<int32_t>(starts({term})); };
  }

  const auto patch = [=, &kernel](const Site& site) {
    const Expr first = first_lane(site.index);
    const Expr start = start_of(site.depth) + site.item * kernel[group_c] * planes.size +
                       first / kernel[out_w] * planes.margin + site.index;
    Expr value = copy({start});
    for (int later = 1; later < spanned; ++later) {
      value = select(first % kernel[out_w] + lane >= later * kernel[out_w],
                     copy({start + later * planes.margin}), value);
    }
    return value;
  };
  return {.read = patch, .is_stored = false, .contiguous = Contiguous::neither};
}

Product nchw_product(KernelBuilder& kernel, const Layer& layer, const Schedule& schedule) {
  const bool has_pixel_rows = takes_pixel_rows(kernel.pattern().low, schedule);
  const TileShape tile = tile_shape(schedule);
  const FilterLookup filter =
      pack_plain_filters(kernel, layer, {has_pixel_rows ? tile.nr() : tile.mr, tile.kr});
  const auto pixel = [&](const Site& site) {
    return load_or_zero(site.valid, layer.image({layer.image_offset(site.depth, site.index, site.item)}));
  };
  Factor patches = is_pointwise(kernel)
                       ? Factor{.read = pixel}
                       : planar_patches(kernel, layer, has_pixel_rows ? strip_lanes(tile) : tile.lanes);
  patches.is_packed = is_packed(schedule);
  return define_product(kernel, layer, has_pixel_rows, terms_per_filter(kernel),
                        stored_filters(filter, tile.kr), patches);
}

Product product_of(KernelBuilder& kernel, const Layer& layer, const Schedule& schedule) {
  return layer.is_nhwc() ? nhwc_product(kernel, layer, schedule) : nchw_product(kernel, layer, schedule);
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const Layer layer(kernel);
  generate_blocked_product(kernel, schedule, product_of(kernel, layer, schedule));
}

// Strassen's sums gather in the workspace, where they must take no more than the output.
std::vector<Knob> fast_knobs(const Key& key, const Machine& machine) {
  if (!fits_workspace(key)) return {};
  const bool has_room = key[group_filters] % cache_line == 0 && can_sum_in_output(key);
  return fast_product_knobs(machine, padded_size_of(key, true),
                            has_room ? std::vector{0, 1, 2} : std::vector{0});
}

std::optional<double> fast_estimate(const Key& key, const Machine& machine, const Schedule& schedule) {
  const ProductSize size = padded_size_of(key, true);
  const auto cycles = fast_product_cycles(machine, schedule, size,
                                          {gathering_cycles(key, machine, schedule), copy_cycles(machine)});
  if (!cycles) return std::nullopt;
  const int passes = (key[layout] == nchw ? 4 : 0) + (knob_number(schedule, "levels") > 0 ? 4 : 0);
  return *cycles + size.batch * size.rows * size.columns * passes / machine.lanes();
}

WeightLayout fast_weight_layout(const Key& key, const Schedule& schedule) {
  WeightLayout plain = panel_layout(key, schedule);
  if (knob_number(schedule, "levels") == 0) return plain;
  return {plain.growth + filter_magnitudes_growth(key), plain.name + ", with magnitudes"};
}

void generate_fast(KernelBuilder& kernel, const Schedule& schedule) {
  const Layer layer(kernel);
  Product product = product_of(kernel, layer, completed(schedule, "pack=patches"));
  if (knob_number(schedule, "levels") > 0) {  // It adds filters to each other, and each has its own promise.
    const auto magnitude = [&layer, all = filter_magnitudes(kernel, layer).read](const Expr& filter,
                                                                                 const Expr& item) {
      return all({filter, layer.group_of(item)});
    };
    Factor& bank = product.right;
    bank.source = [read = bank.read](const Site& site, const Expr&) { return read(site); };
    bank.read = [=, read = bank.read](const Site& site) {
      return read(site) * inverse_of(magnitude(site.index, site.item));
    };
    product.result.factor = [=](const Cell& cell) { return magnitude(cell.column, cell.item); };
  }
  generate_fast_product(kernel, schedule, product);
}

}  // namespace

// Its vectors hold the output's adjacent elements.
extern const Algorithm im2col{
    .name = "im2col",
    .summary = "Multiplies the filters with the image's patches, a block at a time.",
    .knobs = [](const Key& key, const Machine& machine) { return knobs(key, machine, key[layout] == nhwc); },
    .estimate = estimate,
    .generate = generate,
    .weight_layout = panel_layout};

// For NCHW images with too few pixels to fill vectors: these hold filters, and the sums are transposed.
extern const Algorithm im2row{
    .name = "im2row",
    .summary = "Multiplies the image's patches with vectors of filters, and transposes the sums.",
    .knobs =
        [](const Key& key, const Machine& machine) {
          return key[layout] == nchw ? knobs(key, machine, true) : std::vector<Knob>();
        },
    .estimate = estimate,
    .generate = generate,
    .weight_layout = panel_layout};

// With paired sums, Strassen's algorithm or both. Its vectors hold filters.
extern const Algorithm im2col_fast{
    .name = "im2col_fast",
    .summary = "Multiplies the image's patches with the filters, by paired sums, Strassen or both.",
    .accuracy = Accuracy::fast,
    .knobs = fast_knobs,
    .estimate = fast_estimate,
    .generate = generate_fast,
    .weight_layout = fast_weight_layout};

}  // namespace tilesmith::conv
