#pragma once

#include <fmt/format.h>

#include <random>

#include "runtime/problem/gemm.h"
#include "runtime/problem/text.h"

namespace tilesmith {

// A valid problem of the operation, with small and awkward sizes.
inline Problem random_problem(const Operation& operation, std::mt19937& random) {
  const auto pick = [&](std::initializer_list<int> values) { return values.begin()[random() % values.size()]; };
  const auto size = [&](int largest) { return 1 + random() % pick({5, 33, 33, largest}); };
  const int batch = pick({1, 1, 1, 3});
  if (operation.name == "gemm") {
    Problem problem =
        parse_problem(fmt::format("gemm m={} n={} k={} trans={}{} beta={} batch={}", size(200), size(200),
                                  size(900), "nt"[random() % 2], "nt"[random() % 2], pick({0, 1, 3}), batch));
    for (const int pitch : {gemm::lda, gemm::ldb, gemm::ldc}) problem.key[pitch] += pick({0, 0, 1, 19});
    Key& key = problem.key;
    const int gap = pick({0, 0, 5});
    key[gemm::stride_a] = pick({0, 1, 1, 1}) * (gemm::rows_of_a(key) * key[gemm::lda] + gap);
    key[gemm::stride_b] = pick({0, 1, 1, 1}) * (gemm::rows_of_b(key) * key[gemm::ldb] + gap);
    key[gemm::stride_c] = key[gemm::m] * key[gemm::ldc] + gap;
    if (random() % 8 == 0) key[gemm::ldc] = batch * (key[gemm::stride_c] = key[gemm::n] + gap);
    operation.finish(problem);
    return problem;
  }
  const bool is_common = random() % 2 == 0;
  const int rows = is_common ? 3 : pick({1, 1, 2, 3, 5});
  const int columns = is_common ? 3 : pick({rows, rows, 1, 7});
  const int stride = is_common ? 1 : pick({1, 2, 2, 3});
  const int pad = pick({0, 1, 1});
  const std::string padding =
      random() % 4 == 0 ? fmt::format("{}x{}x{}x{}", random() % 4, random() % 4, random() % 4, random() % 4)
                        : std::to_string(pad);
  return parse_problem(fmt::format(
      "conv c={} h={} w={} filters={} size={}x{} stride={}x{} pad={} layout={} batch={}", size(150),
      rows - 1 + size(20), columns - 1 + size(40), size(100), rows, columns, stride,
      is_common ? 1 : pick({stride, stride, 1}), padding, random() % 2 == 0 ? "nchw" : "nhwc", batch));
}

}  // namespace tilesmith
