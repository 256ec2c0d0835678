#pragma once

#include <fmt/format.h>

#include <random>

#include "runtime/problem/conv.h"
#include "runtime/problem/gemm.h"
#include "runtime/problem/images.h"
#include "runtime/problem/text.h"
#include "runtime/problem/trtri.h"

namespace tilesmith {

// Valid problems with small and awkward sizes. Each operation has a function of its name.
class ProblemGenerator {
 public:
  explicit ProblemGenerator(std::mt19937& random) : random_(random) {}

  // Its sizes and types are within the pattern.
  Problem gemm(const Pattern& pattern) {
    const auto within = [&](int field, int largest) { return size_within(pattern, field, largest); };
    const int batch = pick({1, 1, 1, 3});
    const std::string type = types(pattern, {f32, f32, f32, f64, c32, c64, bf16, f16});
    const std::string epilogue =
        one_in(3) ? fmt::format("bias={} {}", pick({"none", "m", "n"}), this->epilogue(type[0] != 'c')) : "";
    Problem problem = parse_problem(fmt::format(
        "gemm m={} n={} k={} type={} trans={}{} const={} beta={} batch={} {}", within(gemm::m, 200),
        within(gemm::n, 200), within(gemm::k, 900), type, pick({"n", "n", "t", "c"}),
        pick({"n", "n", "t", "c"}), pick({"none", "none", "a", "b"}), pick({0, 1, 3}), batch, epilogue));
    Key& key = problem.key;
    pad_rows(key);
    const int gap = pick({0, 0, 5});
    key[gemm::stride_a] = pick({0, 1, 1, 1}) * (gemm::rows_of_a(key) * key[gemm::lda] + gap);
    key[gemm::stride_b] = pick({0, 1, 1, 1}) * (gemm::rows_of_b(key) * key[gemm::ldb] + gap);
    key[gemm::stride_c] = key[gemm::m] * key[gemm::ldc] + gap;
    if (one_in(8)) key[gemm::ldc] = batch * (key[gemm::stride_c] = key[gemm::n] + gap);
    gemm::operation().finish(problem);
    return problem;
  }

  // Its sizes are within the pattern.
  Problem gemm_bin(const Pattern& pattern) {
    Problem problem = parse_problem(fmt::format(
        "gemm_bin m={} n={} k={} const={}", size_within(pattern, gemm::m, 300),
        size_within(pattern, gemm::n, 300), size_within(pattern, gemm::k, 900), pick({"none", "a"})));
    pad_rows(problem.key);
    return problem;
  }

  // Its sizes and type are within the pattern.
  Problem trtri(const Pattern& pattern) {
    using namespace trtri;
    const int side = size_within(pattern, n, pattern.low[batch] > 1 ? 5 : 170);
    Problem problem =
        parse_problem(fmt::format("trtri n={} uplo={} diag={} batch={}", side, pick({"lower", "upper"}),
                                  pick({"nonunit", "nonunit", "unit"}),
                                  std::min(size_within(pattern, batch, 90),
                                           std::max(pattern.low[batch], side > 33 ? pick({1, 3}) : 90))));
    Key& key = problem.key;
    key[type_field] =
        pattern.fixes(type_field) ? pattern.low[type_field] : pick<int>({f32, f32, f64, c32, c64});
    key[lda] += pick({0, 0, 0, 1, 19});
    key[ldinv] = one_in(4) ? side + pick({0, 2}) : key[lda];
    const int gap = pick({0, 0, 5});
    key[stride_a] = one_in(12) ? 0 : side * key[lda] + gap;
    key[stride_inv] = side * key[ldinv] + gap;
    if (one_in(10)) key[lda] = key[ldinv] = key[batch] * (key[stride_a] = key[stride_inv] = side + gap);
    operation().finish(problem);
    return problem;
  }

  // Its channels, filters and output are likely to be within the pattern.
  Problem conv(const Pattern& pattern) {
    const bool is_common = one_in(3);
    const int rows = is_common ? 3 : pick({1, 1, 2, 3, 3, 5, 7});
    const int columns = is_common ? 3 : pick({rows, rows, rows, 1, 7});
    const int stride = is_common ? 1 : pick({1, 1, 2, 2, 3});
    const int dilation = pick({1, 1, 1, 1, 2, 3});
    const int dilation_across = pick({dilation, dilation, 1});
    const std::string padding =
        one_in(4) ? fmt::format("{}x{}x{}x{}", random_() % 4, random_() % 4, random_() % 4, random_() % 4)
                  : std::to_string(pick({0, 1, rows / 2}));
    const int small_group = one_in(3) ? pick({1, 1, 1, 2, 4, 8}) : 0;
    const int groups = small_group != 0 ? size(80 / small_group) : pick({1, 1, 1, 1, 2, 5});
    const int channels =
        groups * (small_group != 0 ? small_group : size_within(pattern, conv::c, 150 / groups));
    const int filters = small_group != 0 ? channels * pick({1, 1, 1, 2})
                                         : groups * size_within(pattern, conv::filters, 100 / groups);
    return parse_problem(fmt::format(
        "conv c={} h={} w={} filters={} size={}x{} stride={}x{} pad={} dilation={}x{} groups={} layout={} "
        "batch={} out_channels={} type={} {}",
        channels, (rows - 1) * dilation + (pattern.low[conv::out_h] - 1) * stride + size(20),
        (columns - 1) * dilation_across + (pattern.low[conv::out_w] - 1) * stride + size(40), filters, rows,
        columns, stride, is_common ? 1 : pick({stride, stride, 1}), padding, dilation, dilation_across, groups,
        pick({"nchw", "nhwc"}), pick({1, 1, 1, 3}), filters + pick({0, 0, 0, 3}),
        types(pattern, {f32, f32, f32, bf16, f16}), one_in(2) ? epilogue() : ""));
  }

  Problem pool(const Pattern& pattern) {
    const int rows = pick({1, 2, 3, 3, 7});
    const int columns = pick({rows, rows, 2, 13});
    return parse_problem(fmt::format(
        "pool {} kind={} size={}x{} stride={}x{} pad={}x{}x{}x{}", images(pattern, rows, columns),
        pick({"max", "max", "mean", "mean_with_padding"}), rows, columns, pick({1, 2, 3}), pick({1, 2, 3}),
        random_() % rows, random_() % columns, random_() % rows, random_() % columns));
  }

  Problem scale(const Pattern& pattern) {
    return parse_problem(fmt::format("scale {} {}", images(pattern), epilogue()));
  }

  Problem upsample(const Pattern& pattern) {
    return parse_problem(fmt::format(
        "upsample {} factor={}x{} mode={} residual={}", images(pattern), pick({1, 2, 2, 3}), pick({1, 2, 2, 5}),
        pick({"nearest", "linear", "linear_corners"}), pick({"none", "before_act"})));
  }

  Problem attention(const Pattern& /*pattern*/) {
    const int queries = size(150);
    const int keys = size(700);
    const int depth = size(130);
    const int value_depth = pick({depth, depth, size(130)});
    const int batch = pick({1, 3, 3});
    std::string text = fmt::format(
        "attention queries={} keys={} depth={} value_depth={} batch={} mask={} undefined={}", queries, keys,
        depth, value_depth, batch, pick({"none", "keys", "pairs"}), pick({"nan", "zero"}));
    for (const auto& [name, length] :
         {std::pair("q", depth), {"k", depth}, {"v", value_depth}, {"mask", keys}, {"out", value_depth}}) {
      if (one_in(2)) {  // The heads lie side by side.
        text += fmt::format(" ld{0}={1} stride_{0}={2}", name, batch * length + pick({0, 3}), length);
      } else if (one_in(3) && name[0] != 'o') {
        text += fmt::format(" stride_{}=0", name);
      }
    }
    return parse_problem(text);
  }

  Problem conv3d(const Pattern& /*pattern*/) {
    const std::array sizes{pick({1, 2, 3, 3}), pick({1, 3, 3, 5}), pick({1, 3, 3, 7})};
    const int dilation = pick({1, 1, 1, 2});
    const auto pixels = [&](int axis, int largest) {
      return (sizes[axis] - 1) * dilation + std::min(size(largest), largest);
    };
    std::array<unsigned, 6> padding{};
    std::ranges::generate(padding, [&] { return random_() % 3; });
    return parse_problem(fmt::format("conv3d {} d={} h={} w={} size={} stride={}x{}x{} pad={} dilation={}",
                                     channels(), pixels(0, 4), pixels(1, 7), pixels(2, 240),
                                     fmt::join(sizes, "x"), pick({1, 1, 2}), pick({1, 1, 2}),
                                     pick({1, 1, 2, 3}), fmt::join(padding, "x"), dilation));
  }

  Problem conv_transpose(const Pattern& /*pattern*/) {
    const int dilation = pick({1, 1, 1, 3});
    const int down = dilation > 1 ? 1 : pick({1, 2, 2, 3});
    const int across = dilation > 1 ? 1 : pick({1, 2, 2, 3, 8});
    const int rows = pick({1, 2, 3, 4});
    const int columns = pick({1, 3, across, 2 * across});
    const auto cut = [&](int taps) { return random_() % ((taps + 1) / 2); };
    return parse_problem(fmt::format(
        "conv_transpose {} h={} w={} size={}x{} stride={}x{} pad={}x{}x{}x{} out_pad={}x{} dilation={}",
        channels(), std::min(size(9), 9), size(240), rows, columns, down, across, cut(rows), cut(columns),
        cut(rows), cut(columns), random_() % down, random_() % across, dilation));
  }

 private:
  // And what else conv3d and conv_transpose both take.
  std::string channels() {
    const int groups = pick({1, 1, 1, 3});
    return fmt::format("c={} filters={} groups={} batch={} {}", groups * size(70), groups * size(70), groups,
                       pick({1, 1, 2}), one_in(2) ? epilogue() : "");
  }
  std::string images(const Pattern& pattern, int least_rows = 1, int least_columns = 1) {
    return fmt::format("c={} h={} w={} batch={}", size_within(pattern, images::c, 150),
                       least_rows - 1 + size(20), least_columns - 1 + size(33), pick({1, 1, 3}));
  }
  template <typename T>
  T pick(std::initializer_list<T> values) {
    return values.begin()[random_() % values.size()];
  }
  bool one_in(unsigned count) { return random_() % count == 0; }
  int size(int largest) { return 1 + static_cast<int>(random_() % pick({5, 33, 33, largest})); }
  int size_within(const Pattern& pattern, int field, int largest) {
    return std::min(pattern.low[field] - 1 + size(largest), pattern.high[field]);
  }
  // The value of `type`, and what follows it.
  std::string types(const Pattern& pattern, std::initializer_list<ElementType> choices) {
    if (pattern.fixes(type_field))
      return fmt::format("{} out_type={}", type_words[input_type(pattern.low)],
                         type_words[out_type(pattern.low)]);
    const ElementType input = pick(choices);
    return fmt::format("{} out_type={}", type_words[input],
                       type_words[one_in(3) ? accumulator_for(input) : input]);
  }
  void pad_rows(Key& key) {
    for (const int pitch : {gemm::lda, gemm::ldb, gemm::ldc}) key[pitch] += pick({0, 0, 1, 19});
  }
  std::string epilogue(bool may_activate = true) {
    return fmt::format("act={} residual={}",
                       !may_activate ? "none"
                                     : pick({"none", "relu", "leaky:0.1", "clip:-1:6", "silu", "hardswish",
                                             "mish", "gelu", "gelu_tanh", "sigmoid", "hardswish:-1.5:0.25"}),
                       pick({"none", "before_act", "after_act"}));
  }

  std::mt19937& random_;
};

inline Problem random_problem(const Operation& operation, std::mt19937& random,
                              std::optional<Pattern> likely = {}) {
  if (!likely) likely = parse_pattern({std::string(operation.name)});
#define TILESMITH_GENERATOR(name) &ProblemGenerator::name,
  constexpr std::array generators{TILESMITH_OPERATIONS(TILESMITH_GENERATOR)};
  return (ProblemGenerator(random).*generators[likely->low[0]])(*likely);
}

}  // namespace tilesmith
