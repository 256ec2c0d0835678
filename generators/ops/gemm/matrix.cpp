#include "generators/ops/gemm/matrix.h"

#include <fmt/format.h>

#include "generators/cost/tile_shape.h"
#include "generators/matmul/interleave.h"

namespace tilesmith::gemm {
namespace {

const Var item("item");

// A line that lies along the depth takes whole cache lines.
int depth_multiple(const Key& key, int width) { return width == 1 ? 64 / real_bytes(key) : 1; }

Expr is_along_depth(const KernelBuilder& kernel, const Matrix& matrix) {
  return matrix.name == constant_a ? kernel[matrix.letter] == int{plain} : kernel[matrix.letter] != int{plain};
}

Contiguous contiguous_axis(const KernelBuilder& kernel, const Matrix& matrix) {
  const Pattern& pattern = kernel.pattern();
  // A dense vector lies either way, and the CPU's register tile reads this way in place.
  if (pattern.high[k] == 1 && pattern.high[matrix.pitch] == 1 && !is_on_gpu(pattern.low))
    return Contiguous::index;
  const bool is_along = lies_along_depth(pattern.low, matrix);
  if (is_along != lies_along_depth(pattern.high, matrix)) return Contiguous::neither;
  return is_along ? Contiguous::depth : Contiguous::index;
}

Placement as_passed(const KernelBuilder& kernel, const Matrix& matrix) {
  const Expr is_second = matrix.name == constant_b ? kernel[constant] == int{no_constant} : truth(false);
  return {select_address(kernel[constant] == int{matrix.name}, address_of(Operand::weights),
                         select_address(is_second, address_of(Operand::y), address_of(Operand::x))),
          kernel[matrix.pitch], kernel[matrix.stride]};
}

Expr items_of(const KernelBuilder& kernel, const Expr& stride) { return select(stride == 0, 1, kernel[batch]); }

// What the real matrix of a complex right factor has in place of the component that it reads. The conjugate of
// the left is the right's to make.
Expr sign_in(const KernelBuilder& kernel, const Matrix& right, const Expr& term_component,
             const Expr& column_component) {
  const auto sign = [&](Field letter) { return select(kernel[letter] == int{conjugated}, -1.0F, 1.0F); };
  const Expr own = sign(right.letter);
  return select(term_component == 0, select(column_component == 0, 1.0F, own),
                sign(right.letter == trans_b ? trans_a : trans_b) * select(column_component == 0, -own, 1.0F));
}

Factor gathered(KernelBuilder& kernel, const Matrix& matrix, const Placement& place) {
  const int components = kernel.components();
  const Expr is_along = is_along_depth(kernel, matrix);
  const Array stored =
      kernel.input(place.address,
                   {{components},
                    {kernel[k], kernel.once(select(is_along, 1, place.pitch) * components)},
                    {kernel[matrix.extent], kernel.once(select(is_along, place.pitch, 1) * components)},
                    {kernel[batch], place.stride * components}},
                   kernel.type_of(Operand::x));
  const auto read = [=, &kernel](const Site& site) {
    if (components == 1 || !matrix.is_right)
      return load_or_zero(site.valid,
                          stored({site.depth % components, site.depth / components, site.index, site.item}));
    return load_or_zero(site.valid,
                        stored({(site.depth + site.index) % 2, site.depth / 2, site.index / 2, site.item})) *
           sign_in(kernel, matrix, site.depth % 2, site.index % 2);
  };
  return {.read = read, .is_stored = false, .contiguous = Contiguous::neither};
}

Factor read_in_place(KernelBuilder& kernel, const Matrix& matrix, const Placement& place,
                     Contiguous contiguous) {
  const int components = kernel.components();
  const bool is_along = contiguous == Contiguous::depth;
  const Expr length = (is_along ? kernel[k] : kernel[matrix.extent]) * components;
  const Array stored = kernel.input(place.address,
                                    {{length},
                                     {is_along ? kernel[matrix.extent] : kernel[k], place.pitch * components},
                                     {kernel[batch], place.stride * components}},
                                    kernel.type_of(Operand::x));
  const bool is_right = matrix.is_right;
  const auto source = [=](const Site& site, const Expr& /*which*/) {
    if (is_along) return stored({site.depth, is_right ? site.index / components : site.index, site.item});
    return stored({is_right ? site.index : site.index * components + site.depth % components,
                   site.depth / components, site.item});
  };
  Factor factor{.read = [=](const Site& site) { return load_or_zero(site.valid, source(site, 0)); },
                .contiguous = contiguous,
                .lanes = kernel.lanes(),
                .source = source};
  if (components == 2 && is_right) {
    factor.read = [=, &kernel, read = factor.read](const Site& site) {
      const Expr own_component = (is_along ? site.index : site.depth) % 2;
      const auto sign = [&](int lane_component) {
        return cast(kernel.real(), is_along ? sign_in(kernel, matrix, lane_component, own_component)
                                            : sign_in(kernel, matrix, own_component, lane_component));
      };
      return select(own_component == 0, read(site), swapped_pairs(read(site))) * alternating(sign(0), sign(1));
    };
  } else if (components == 2 && !is_along) {
    // A vector takes every other real of two.
    factor.read = [=, read = factor.read](const Site& site) {
      if (site.lanes <= 1) return read(site);
      const auto half = [&](int which) {
        const Expr at = first_lane(site.index) * 2 + site.depth % 2 + which * site.lanes + lane;
        return load_or_zero(first_lane(site.valid) && at < length, stored({at, site.depth / 2, site.item}));
      };
      std::vector<int> picks(site.lanes);
      for (int i = 0; i < site.lanes; ++i) picks[i] = 2 * i;
      return shuffled(half(0), half(1), picks);
    };
  }
  return factor;
}

Factor packed_in_panels(KernelBuilder& kernel, const Matrix& matrix, int width, int kr) {
  const Var offset("offset");
  const Var term("term");
  const Var group("group");
  const int components = kernel.components();
  const Expr extent = kernel[matrix.extent] * (matrix.is_right ? components : 1);
  const Expr terms = kernel[k] * components;
  const Expr depth = ceil_div(terms, kr);
  const Expr padded = round_up(depth, depth_multiple(kernel.pattern().low, width));
  const Expr items = kernel.once(items_of(kernel, kernel[matrix.stride]));
  const auto [written, read] =
      kernel.packed_weights({{width}, {padded}, {ceil_div(extent, width)}, {items}},
                            kr == 1 ? kernel.type_of(Operand::weights) : kernel.real());
  const Expr index = group * width + offset;
  Nest(written, {{{offset, width}, {term, padded}, {group, ceil_div(extent, width)}, {item, items}}})
      .store({}, {offset, term, group, item},
             interleaved(gathered(kernel, matrix, as_passed(kernel, matrix)), terms, kr)
                 .read({index, term, item, index < extent && term < depth}));
  const auto lookup = [=, packed = read](const Site& site) {
    const Expr first = first_lane(site.index);
    return packed({first % width + (site.index - first), site.depth, first / width, min(site.item, items - 1)});
  };
  return {.read = lookup,
          .contiguous = width == 1 ? Contiguous::depth : Contiguous::index,
          .lanes = kernel.lanes(),
          .kr = kr};
}

}  // namespace

std::array<Placement, 2> place_matrices(KernelBuilder& kernel) {
  std::array places{as_passed(kernel, matrix_a), as_passed(kernel, matrix_b)};
  if (known(kernel[constant]) == no_constant) return places;
  const int components = kernel.components();
  const auto of_constant = [&](const auto& property) {
    return kernel.once(select(kernel[constant] == int{constant_a}, property(matrix_a), property(matrix_b)));
  };
  const auto size = [&](bool is_length) {
    return of_constant([&](const Matrix& one) {
      return select(is_along_depth(kernel, one) == truth(is_length), kernel[k], kernel[one.extent]);
    });
  };
  const Expr length = size(true);
  const Expr lines = kernel.once(only_if(kernel[constant] != int{no_constant}, size(false)));
  const Expr stride = of_constant([&](const Matrix& one) { return kernel[one.stride]; });
  const Expr pitch = of_constant([&](const Matrix& one) { return kernel[one.pitch]; });
  const Expr items = kernel.once(items_of(kernel, stride));
  const Array passed = kernel.input(
      Operand::weights, {{length * components}, {lines, pitch * components}, {items, stride * components}});
  const Var place("place");
  const Var line("line");
  Nest(kernel.packed_weights({{length * components}, {lines}, {items}}, passed.type).written,
       {{{place, length * components}, {line, lines}, {item, items}}})
      .store({}, {place, line, item}, passed({place, line, item}));
  for (const int which : {0, 1}) {
    const Expr is_copied = kernel[constant] == constant_a + which;
    places[which].pitch = kernel.once(select(is_copied, length, places[which].pitch));
    places[which].stride = kernel.once(select(is_copied && stride != 0, length * lines, places[which].stride));
  }
  return places;
}

WeightLayout constant_layout(const Key& key, int width_of_a, int width_of_b, bool is_swapped, int kr) {
  if (key[constant] == no_constant) return {};
  const bool is_a = key[constant] == constant_a;
  const double components = reals_per_element(key);
  const double copies = is_a == is_swapped ? components : 1;  // A complex right factor has b and i b.
  const int width = is_a ? width_of_a : width_of_b;
  return {copies * padding_growth(copies * key[is_a ? m : n], width) *
              padding_growth(components * key[k], kr * depth_multiple(key, width)),
          fmt::format("panels of {}x{}", width, kr)};
}

std::array<Factor, 2> define_factors(KernelBuilder& kernel, Reading a, Reading b, bool is_swapped) {
  const auto is_packed = [&](const Matrix& matrix, Reading reading) {
    return known(kernel[constant]) == matrix.name && reading.width > 0;
  };
  const std::array places = is_packed(matrix_a, a) || is_packed(matrix_b, b)
                                ? std::array{as_passed(kernel, matrix_a), as_passed(kernel, matrix_b)}
                                : place_matrices(kernel);
  const auto define = [&](Matrix matrix, const Placement& place, Reading reading) {
    if (is_swapped) matrix.is_right = !matrix.is_right;
    if (is_packed(matrix, reading)) return packed_in_panels(kernel, matrix, reading.width, reading.kr);
    const Contiguous contiguous = reading.contiguous.value_or(contiguous_axis(kernel, matrix));
    return contiguous == Contiguous::neither ? gathered(kernel, matrix, place)
                                             : read_in_place(kernel, matrix, place, contiguous);
  };
  std::array factors{define(matrix_a, places[0], a), define(matrix_b, places[1], b)};
  if (is_swapped) std::swap(factors[0], factors[1]);
  return factors;
}

}  // namespace tilesmith::gemm
