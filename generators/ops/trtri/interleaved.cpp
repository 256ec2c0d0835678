// A matrix in each lane of the vectors, transposed on the way in and out. It wins on batches of tiny dense
// matrices, whose own lines would leave a vector mostly empty.
#include <fmt/format.h>

#include "generators/cost/tile_shape.h"
#include "generators/loops/transpose.h"
#include "generators/ops/algorithm.h"
#include "generators/ops/trtri/definition.h"

namespace tilesmith::trtri {
namespace {

constexpr int largest = 8;

const Var square("square");  // A vector's worth of each matrix's reals.

std::vector<Knob> knobs(const Key& key, const Machine& machine) {
  if (key[n] > largest || key[lda] != key[n] || key[ldinv] != key[n] || key[batch] == 1) return {};
  Knob lanes = lanes_knob(machine, 1);
  lanes.is_major = true;
  return {lanes};
}

std::optional<double> estimate(const Key& key, const Machine& machine, const Schedule& schedule) {
  const double lanes = knob_number(schedule, "lanes");
  const double components = reals_per_element(key);
  const double size = key[n];
  const double shuffles = blocks_of(size * size * components, lanes) * lanes * (2 * std::log2(lanes) + 2);
  const double group = 0.7 * (shuffles + components * components * size * size * size / 6) +
                       5 * components * components * size + 4 * lanes;
  return group * blocks_of(blocks_of(key[batch], lanes), machine.threads);
}

// Numbers of which each lane has its own.
class Numbers {
 public:
  Numbers(const Nest& nest, int lanes, const std::vector<Scalar>& numbers)
      : parts_(numbers[0].imaginary.defined() ? 2 : 1) {
    std::vector<Expr> reals;
    for (const Scalar& number : numbers) reals.insert(reals.end(), {number.real, number.imaginary});
    std::erase_if(reals, [](const Expr& real) { return !real.defined(); });
    const int count = static_cast<int>(reals.size());
    array_ = nest.scratch("numbers", {lanes, count}, batch_item, Halide::MemoryType::Register, reals[0].type());
    Nest(array_, {})
        .store({{{lane, lanes, Run::vectorized}, {vec, count, Run::unrolled}}}, {lane, vec}, mux(vec, reals));
  }

  [[nodiscard]] Scalar operator[](int index) const {
    return scalar_of(parts_, [&](int own) { return array_({lane, index * parts_ + own}); });
  }
  [[nodiscard]] const Array& reals() const { return array_; }

 private:
  int parts_;
  Array array_;
};

// Gives X in the order of memory. `a` takes a line and an element, counted from the tip.
Numbers invert(const Nest& nest, int lanes, int size, const Matrices& matrices,
               const std::function<Scalar(int, int)>& a) {
  const Scalar zero = scalar_of(matrices.components, [&](int) { return zero_like(a(0, 0).real); });
  const auto in_memory = [&](int index) { return known(matrices.turned(index)).value(); };
  std::vector<Scalar> whole(static_cast<size_t>(size) * size, zero);
  std::vector<Numbers> lines;
  for (int j = 0; j < size; ++j) {
    const Scalar factor = Numbers(nest, lanes, {reciprocal(a(j, j)).or_one_if(matrices.is_unit)})[0];
    std::vector<Scalar> line(j + 1, factor);
    for (int c = 0; c < j; ++c) {
      Scalar sum = zero;
      for (int k = c; k < j; ++k) sum = sum + a(j, k) * lines[k][c];
      line[c] = sum * factor.scaled(-1);
    }
    lines.emplace_back(nest, lanes, line);
    for (int c = 0; c <= j; ++c) whole[in_memory(j) * size + in_memory(c)] = lines[j][c];
  }
  return {nest, lanes, whole};
}

// Whether the lane of this square belongs to the triangle, or with a unit diagonal to its inside.
Expr is_in_triangle(const KernelBuilder& kernel, const Matrices& matrices, int lanes) {
  const int size = kernel.fixed(n);
  const int reals = size * size * matrices.components;
  const auto mask = [&](int gap) {
    std::vector<int> bits((reals + lanes - 1) / lanes);
    for (int real = 0; real < reals; ++real) {
      const int above = real / matrices.components / size - real / matrices.components % size;
      if ((kernel.fixed(uplo) == upper ? above : -above) >= gap) bits[real / lanes] |= 1 << real % lanes;
    }
    return mux(square, std::vector<Expr>(bits.begin(), bits.end()));
  };
  return (select(matrices.is_unit, mask(1), mask(0)) >> lane & 1) != 0;
}

void generate(KernelBuilder& kernel, const Schedule& schedule) {
  const Matrices matrices(kernel);
  const int lanes = knob_number(schedule, "lanes");
  const int size = kernel.fixed(n);
  const int reals = size * size * matrices.components;
  const Loop squares{square, (reals + lanes - 1) / lanes, Run::unrolled};
  const ItemRuns groups(kernel, ceil_div(kernel[batch], lanes), useful_threads(kernel));
  const Nest nest(matrices.out,
                  Loops{{squares}} + groups.loops(task) + Loops{{{task, groups.count, Run::parallel}}});

  // Most groups are whole and strided, and then their addresses cost nothing. The last group repeats its last
  // matrix.
  const Expr first = groups.item(task) * lanes;
  const Expr is_strided = !matrices.is_listed && first + lanes <= kernel[batch];
  const Place strided = matrices.place(first + row, truth(false));
  const Place any = matrices.place(min(first + row, kernel[batch] - 1), matrices.is_listed);
  const Array kept = nest.scratch("places", {2, lanes}, batch_item, Halide::MemoryType::Stack, Halide::Int(64));
  Nest(kept, {{}, {!is_strided}})
      .store({{{component, 2, Run::unrolled}, {row, lanes}}}, {component, row},
             select(component == 0, any.a, any.inverse));
  const auto place = [&](const Expr& is_plain) {
    return Place{select(is_plain, strided.a, kept({0, row})),
                 select(is_plain, strided.inverse, kept({1, row}))};
  };
  const Expr real = square * lanes + lane;
  const Expr exists = below(real, reals, lanes);
  const Array elements = nest.scratch("elements", {lanes, squares.extent * lanes}, batch_item,
                                      Halide::MemoryType::Register, kernel.real());
  Loops reads{{squares}};
  const Place source = place(branch("is_plain", is_strided, reads));
  const Nest reading(elements, reads);
  reading.store({block_loops(lanes)}, {lane, square * lanes + row},
                transposed(reading, lanes, load_or_zero(exists, matrices.a(source, 0, real))));
  const auto a = [&](const Expr& j, const Expr& k) {
    const Expr index = matrices.turned(j) * size + matrices.turned(k);
    return scalar_of(matrices.components,
                     [&](int own) { return elements({lane, index * matrices.components + own}); });
  };

  Expr first_zero = -1;
  for (int index = size - 1; index >= 0; --index)
    first_zero = select(!matrices.is_unit && is_zero(a(matrices.turned(index), matrices.turned(index))), index,
                        first_zero);
  const Array zeros = nest.scratch("zeros", {lanes}, batch_item, Halide::MemoryType::Stack, Halide::Int(32));
  Nest(zeros, {}).store({{{lane, lanes, Run::vectorized}}}, {lane}, first_zero);
  Nest(zeros, {}).store({{{row, lanes}}, {zeros({row}) >= 0}}, {row},
                        matrices.reported(first + row, zeros({row})));

  const Numbers inverse = invert(nest, lanes, size, matrices, a);
  Loops stores{block_loops(lanes)};
  enum : uint8_t { apart, in_place, mixed };
  const Expr all_in_place = matrices.is_all_in_place();
  const Expr way = branch(
      "way",
      {{apart, is_strided && !all_in_place}, {in_place, is_strided && all_in_place}, {mixed, !is_strided}},
      stores);
  const Place target = place(way != int{mixed});
  const Expr is_in_place = select(way == int{mixed}, target.is_in_place(), way == int{in_place});
  stores.conditions.push_back(zeros({row}) < 0);
  stores.conditions.push_back(select(is_in_place, is_in_triangle(kernel, matrices, lanes), exists));
  nest.store(stores, Matrices::in_out(target, 0, real),
             transposed(nest, lanes, inverse.reals()({lane, min(square * lanes + row, reals - 1)})));
}

}  // namespace

extern const Algorithm interleaved{.name = "interleaved",
                                   .summary = "Inverts a matrix in each lane of the vectors.",
                                   .knobs = knobs,
                                   .estimate = estimate,
                                   .generate = generate};

}  // namespace tilesmith::trtri
