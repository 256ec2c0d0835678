#include "tests/support.h"

#include <fstream>

#include "runtime/problem/gemm.h"

namespace tilesmith {

Installation built() { return Installation(BINARY_DIR); }

std::string read_file(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  return {std::istreambuf_iterator<char>(stream), {}};
}

Outcome InFolder::shell(const std::string& script) const {
  const TemporaryFolder streams;
  write_file(streams.path() / "script",
             fmt::format("cd '{}'\nPATH='{}/bin':$PATH\n{}\n", path("").string(), BINARY_DIR, script));
  // NOLINTNEXTLINE(bugprone-command-processor): these tests are shell sessions.
  const int status =
      std::system(fmt::format("cd '{}' && bash script >out 2>err", streams.path().string()).c_str());
  return {WEXITSTATUS(status), read_file(streams.path() / "out"), read_file(streams.path() / "err")};
}

std::string error_of(const std::function<void()>& body) try {
  body();
  return "no error";
} catch (const Error& error) {
  return error.what();
}

Problem random_problem(const Operation& operation, std::mt19937& random) {
  const auto pick = [&](std::initializer_list<int> values) { return values.begin()[random() % values.size()]; };
  const auto size = [&](int largest) { return 1 + random() % pick({5, 33, 33, largest}); };
  const int batch = pick({1, 1, 1, 3});
  if (operation.name == "gemm") {
    Problem problem =
        parse_problem(fmt::format("gemm m={} n={} k={} trans={}{} beta={} batch={}", size(200), size(200),
                                  size(900), "nt"[random() % 2], "nt"[random() % 2], pick({0, 1, 3}), batch));
    for (const int pitch : {gemm::lda, gemm::ldb, gemm::ldc}) problem.key[pitch] += pick({0, 0, 1, 19});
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

std::vector<Isa> runnable_isas() {
  std::vector<Isa> isas(all_isas.begin(), all_isas.end());
  std::erase_if(isas, [](Isa isa) { return isa > host_isa(); });
  return isas;
}

}  // namespace tilesmith
