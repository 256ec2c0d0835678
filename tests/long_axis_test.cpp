// Each size of each operation, one at a time, as long as time allows, on exact integers.
#include <iostream>

#include "runtime/dispatch.h"
#include "tests/random_problem.h"
#include "tests/support.h"
#include "tuner/compile/compiler.h"
#include "tuner/measure/testbed.h"

namespace tilesmith {
namespace {

// The keys that grow together. The first names the axis.
struct Axis {
  std::string operation;
  std::vector<std::string> keys;
};

const std::vector<Axis> axes{{"gemm", {"m"}},
                             {"gemm", {"n"}},
                             {"gemm", {"k"}},
                             {"gemm", {"batch"}},
                             {"gemm_bin", {"m"}},
                             {"gemm_bin", {"n"}},
                             {"gemm_bin", {"k"}},
                             {"conv", {"groups", "c", "filters"}},
                             {"conv", {"c"}},
                             {"conv", {"filters"}},
                             {"conv", {"h"}},
                             {"conv", {"w"}},
                             {"conv", {"size", "h", "w"}},
                             {"conv", {"batch"}},
                             {"attention", {"queries"}},
                             {"attention", {"keys"}},
                             {"attention", {"depth"}},
                             {"attention", {"batch"}},
                             {"conv3d", {"c"}},
                             {"conv3d", {"d"}},
                             {"conv3d", {"w"}},
                             {"conv_transpose", {"c"}},
                             {"conv_transpose", {"w"}},
                             {"trtri", {"n"}},
                             {"trtri", {"batch"}}};

// LONG_AXIS_BYTES=1000000000 goes further.
bool is_affordable(const Key& key) {
  const char* given = std::getenv("LONG_AXIS_BYTES");
  const double most = given == nullptr ? 5e7 : std::stod(given);
  const auto bytes = operand_bytes(key);
  return static_cast<double>(input_bytes(key) + bytes[Operand::out] + 4 * bytes[Operand::weights]) <= most &&
         flops_of(key) <= 20 * most;
}

using Admits = std::function<bool(const Problem&)>;

// Scales the axis for as long as that changes the problem, and the result is valid and admitted.
Line scaled(Line line, const Axis& axis, double factor, const Admits& admits) {
  for (Line next = line;; line = next) try {
      for (const std::string& key : axis.keys) {
        const std::string* value = line.find(key);
        next.set(key, fmt::format("{:.0f}", std::ceil(factor * (value == nullptr ? 1 : std::stod(*value)))));
      }
      if (next == line || !admits(parse_problem(next))) return line;
    } catch (const Error&) {
      return line;
    }
}

// The problem with its other sizes cut down, and this one drawn out. Nothing if it cannot be long.
std::optional<Problem> stretched(const Problem& problem, const Axis& axis, const Admits& admits) {
  Line line = parse_line(to_text(problem));
  std::erase_if(line.pairs, [](const Line::Pair& spacing) {
    return spacing.name.starts_with("ld") || spacing.name.starts_with("stride_") ||
           spacing.name == "out_channels";
  });
  if (!admits(parse_problem(line))) return std::nullopt;
  for (const Axis& other : axes) {
    if (other.operation == axis.operation) line = scaled(line, other, 0.5, admits);
  }
  const double least = flops_of(parse_problem(line).key);
  const Problem longest = parse_problem(scaled(
      line, axis, 3, [&](const Problem& longer) { return admits(longer) && is_affordable(longer.key); }));
  return flops_of(longest.key) >= 100 * least ? std::optional(longest) : std::nullopt;
}

void expect_right(Verifier& verifier, const Compiler& compiler, const KernelSpec& kernel,
                  const Problem& problem, int threads) {
  std::cout << to_text(problem) << " by " << to_text(kernel.schedule) << std::endl;  // NOLINT: it may crash.
  const Loadable loadable = compiler.loadable(kernel);
  EXPECT_NO_THROW(verifier.verify(load_kernel(loadable), loadable.is_ordinary, threads));
}

using LongAxis = testing::TestWithParam<Axis>;

TEST_P(LongAxis, IsRightInEachGenericKernel) {
  const Operation& operation = operation_named(GetParam().operation);
  const Compiler compiler(built());
  std::vector<KernelSpec> left = Catalogue(built()).kernels();
  std::erase_if(left, [&](const KernelSpec& kernel) {
    return &operation_of(kernel.serves.pattern.low) != &operation || !can_run(host_isa(), kernel.serves.isa);
  });
  std::mt19937 random(1);
  int checked = 0;
  while (!left.empty()) {
    const Eligibility serves = left.back().serves;
    const auto admits = [&](const Problem& problem) { return can_serve(serves, problem, host_isa()); };
    Problem drawn = random_problem(operation, random, serves.pattern);
    while (!admits(drawn)) drawn = random_problem(operation, random, serves.pattern);
    const std::optional<Problem> problem = stretched(drawn, GetParam(), admits);
    if (!problem) {
      left.pop_back();
      continue;
    }
    Verifier verifier(*problem, {TestInput::integers});
    std::erase_if(left, [&](const KernelSpec& kernel) {
      if (!can_serve(kernel.serves, *problem, host_isa())) return false;
      expect_right(verifier, compiler, kernel, *problem, 1 + checked++ % 3);
      return true;
    });
  }
  EXPECT_GE(checked, 3);
}

TEST_P(LongAxis, IsRightInASampledScheduleOfEachAlgorithm) {
  const Operation& operation = operation_named(GetParam().operation);
  const Compiler compiler(built());
  std::mt19937 random(2);
  int checked = 0;
  for (const Algorithm* algorithm : algorithms_for(random_problem(operation, random).key)) {
    const auto spaces = [&](const Problem& problem) {
      return spaces_for(problem, {.isa = host_isa(), .threads = 2}, {std::string(algorithm->name)});
    };
    for (int tries = 0, left = samples(1); left > 0 && tries < samples(100); ++tries) {
      Problem drawn = random_problem(operation, random);
      if (algorithm->accuracy != Accuracy::strict) drawn.accuracy = Accuracy::fast;
      const auto problem =
          stretched(drawn, GetParam(), [&](const Problem& one) { return !spaces(one).empty(); });
      if (!problem || spaces(*problem)[0].seeds().empty()) continue;
      Verifier verifier(*problem, {TestInput::integers});
      expect_right(verifier, compiler,
                   tuned_kernel(*problem, random_schedule(spaces(*problem)[0], random), host_isa(), 2),
                   *problem, 1 + checked++ % 3);
      --left;
    }
  }
  EXPECT_GT(checked, 0);
}

INSTANTIATE_TEST_SUITE_P(All, LongAxis, testing::ValuesIn(axes),
                         [](const auto& info) { return info.param.operation + "_" + info.param.keys[0]; });

}  // namespace
}  // namespace tilesmith
