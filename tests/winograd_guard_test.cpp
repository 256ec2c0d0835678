// At the default accuracy, an output of Winograd is as right as its own window allows.
#include "generators/ops/conv/winograd_space.h"
#include "runtime/problem/conv.h"
#include "tests/random_problem.h"
#include "tests/support.h"
#include "tuner/compile/compiler.h"
#include "tuner/database/schedule_file.h"
#include "tuner/measure/built_library.h"
#include "tuner/measure/testbed.h"

namespace tilesmith {
namespace {

double verify(const Problem& problem, const Schedule& schedule, Isa isa,
              const std::vector<TestInput>& input_kinds) {
  const Compiler compiler(built());
  return Verifier(problem, input_kinds)
      .verify(load_kernel(compiler.loadable(tuned_kernel(problem, schedule, isa, 2))), false, 2);
}

using GuardedSchedules = testing::TestWithParam<Isa>;

TEST_P(GuardedSchedules, KeepStrayValuesToTheirWindows) {
  if (!can_run(host_isa(), GetParam())) GTEST_SKIP();
  std::mt19937 random(static_cast<int>(GetParam()));
  for (int left = samples(GetParam() == host_isa() ? 20 : 6); left > 0;) {
    const Problem problem = random_problem(conv::operation(), random);
    const std::vector<Space> spaces = spaces_for(problem, {.isa = GetParam(), .threads = 2}, {"winograd"});
    if (spaces.empty() || spaces[0].seeds().empty()) continue;
    const Schedule schedule = random_schedule(spaces[0], random);
    EXPECT_NO_THROW(verify(problem, schedule, GetParam(), {TestInput::masked, TestInput::signed_values}))
        << to_text(problem) << " by " << to_text(schedule);
    --left;
  }
}

INSTANTIATE_TEST_SUITE_P(All, GuardedSchedules, testing::Values(Isa::avx512, Isa::avx2, Isa::baseline),
                         [](const auto& info) { return std::string(to_text(info.param)); });

TEST(WinogradGuard, OnlyFastGoesWithoutAndVerificationNotices) {
  const Problem problem = parse_problem("conv c=8 h=20 w=20 filters=8 size=3");
  const Problem fast = parse_problem(to_text(problem) + " accuracy=fast");
  Schedule schedule = spaces_for(problem, {.isa = host_isa()}, {"winograd"})[0].seeds()[0].schedule;
  EXPECT_NO_THROW(verify(problem, schedule, host_isa(), {TestInput::masked}));
  schedule.set("guard", "off");
  EXPECT_THROW(verify(problem, schedule, host_isa(), {TestInput::masked}), WrongResult);
  EXPECT_FALSE(spaces_for(problem, {.isa = host_isa()}, {"winograd"})[0].estimate(schedule));
  EXPECT_TRUE(spaces_for(fast, {.isa = host_isa()}, {"winograd"})[0].estimate(schedule));
}

// A 3x3 layer of 8 channels and 8 filters, in NCHW. It starts on the schedule of a generic Winograd kernel.
class SmallLayer : public InFolder {
 protected:
  static constexpr int side = 42;
  static constexpr int channels = 8;
  static constexpr float bias = 0.25F;

  SmallLayer() {
    const Catalogue winograds = Catalogue(built()).filtered(
        [](const KernelSpec& kernel) { return kernel.schedule.word == "winograd"; });
    build_library(winograds.kernel_for(problem, host_isa()).schedule);
  }

  void build_library(const Schedule& schedule) {
    const Winner winner{problem, target, trial_of(problem, schedule, target)};
    write_file(path("s.txt"), to_schedule_file({winner}));
    const std::string folder = check_of(winner);
    succeeds("tilesmith build --schedules s.txt --generic none -o " + folder);
    library.emplace(path(folder) / "lib/libtilesmith.so");
  }

  void fill(const std::function<float(int channel)>& pixel) {
    for (size_t i = 0; i < image.size(); ++i) image[i] = pixel(static_cast<int>(i) / (side * side));
  }
  float uniform() { return std::uniform_real_distribution<float>(1, 2)(random); }
  bool one_in(unsigned count) { return random() % count == 0; }

  // Against ordinary sums in doubles. A window of zeros must give the bias itself.
  void expect_right() {
    TestCase operands{.weights = GuardedBuffer::before_guard(std::ssize(weights) * 4),
                      .bias = GuardedBuffer::before_guard(int64_t{4} * channels)};
    std::ranges::copy(weights, operands.weights.data());
    std::ranges::fill(operands.bias.values(), bias);
    constexpr int out_side = side - 2;
    std::vector<float> out(size_t{channels} * out_side * out_side);
    const auto [run, kernel] = library->plan(problem, operands, {.x = image.data(), .out = out.data()});
    ASSERT_THAT(kernel, HasSubstr("winograd"));
    run();
    for (int i = 0; i < std::ssize(out); ++i) {
      double sum = 0;
      double magnitude = 0;
      for (int k = 0; k < 9 * channels; ++k) {
        const double term =
            double{weights[i / (out_side * out_side) * 9 * channels + k]} *
            image[(k / 9 * side + i / out_side % out_side + k % 9 / 3) * side + i % out_side + k % 3];
        sum += term;
        magnitude += std::abs(term);
      }
      const double bound =
          magnitude == 0 ? 0 : 0x1p-24 * (guarded_error_multiple * 9 * channels * magnitude + bias);
      ASSERT_TRUE(std::isfinite(sum) ? std::abs(out[i] - bias - sum) <= bound
                  : std::isnan(sum)  ? std::isnan(out[i])
                                     : out[i] == sum)
          << "output " << i << " is " << out[i] << ", not " << sum + bias;
    }
  }

  Problem problem = parse_problem("conv c=8 h=42 w=42 filters=8 size=3");
  Target target{host_cpu(), host_isa(), 1};
  std::optional<BuiltLibrary> library;
  std::mt19937 random{1};
  std::vector<float> image = std::vector<float>(size_t{channels} * side * side);
  std::vector<float> weights = std::vector<float>(size_t{9} * channels * channels, 1.0F / 72);
};

TEST_F(SmallLayer, AFillInAnyOneChannelReachesOnlyItsOwnWindows) {
  for (const float mask : {NAN, INFINITY, 1e20F, 9.97e36F, -3e38F, -9999.0F, 300.0F}) {
    for (int masked = 0; masked < channels; ++masked) {
      fill([&](int channel) { return channel == masked && one_in(100) ? mask : uniform(); });
      expect_right();
    }
    fill([&](int) { return mask; });
    expect_right();
  }
}

TEST_F(SmallLayer, AWindowOfZerosGivesTheBiasAtAnyScale) {
  for (const float scale : {0.0F, 1e-30F, 1e-17F, 1.0F, 1e30F}) {
    fill([&](int) { return one_in(200) ? scale * uniform() : 0; });
    expect_right();
  }
}

TEST_F(SmallLayer, ALargeOffsetUnderAZeroSumFilterKeepsTheBound) {
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = i % 9 == 4 ? 8 : -1;
  fill([&](int) { return 1e6F + uniform(); });
  expect_right();
}

TEST_F(SmallLayer, ALoudChannelHidesNoOutlierFromAFilterThatMakesLittleOfIt) {
  fill([&](int channel) {
    return channel == 0 ? 1e9F * uniform() : channel == 1 && one_in(100) ? 1e7F : uniform();
  });
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = i / 9 % channels == 0 ? 1e-9F : 1;
  expect_right();
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = i / 9 % channels == i / 9 / channels ? 1 : 0;
  expect_right();
}

// The worst images known: each window has one faint pixel, beside others as loud as the guard lets pass.
TEST_F(SmallLayer, TheLeastAccurateTileKeepsTheBoundAtTheGuardsThreshold) {
  const Space space = spaces_for(problem, host_machine(target), {"winograd"})[0];
  std::vector<Schedule> schedules(500);
  std::ranges::generate(schedules, [&] { return random_schedule(space, random); });
  const Schedule worst = std::ranges::max(
      schedules, {}, [&](const Schedule& one) { return conv::winograd_error(problem.key, one); });
  build_library(worst);

  const auto sign = [&] { return one_in(2) ? 1.0F : -1.0F; };
  std::ranges::generate(weights, sign);
  for (int round = 0; round < 60; ++round) {
    std::ranges::fill(image, 0);
    for (int pixel = 0; pixel < side * side; ++pixel) {
      if (pixel % 2 == 0 && pixel / side % 2 == 0) image[pixel] = sign() * uniform();
      if (!one_in(50)) continue;
      for (int channel = 0; channel < channels; ++channel)
        image[channel * side * side + pixel] = sign() * uniform() * (3 + static_cast<float>(round) / 10);
    }
    expect_right();
  }
}

TEST_F(SmallLayer, AChannelThatNoFilterReadsVouchesForNoWindow) {
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = i / 9 % channels == 0 ? 0 : 1 + uniform();
  fill([&](int channel) { return channel == 0 ? 1e18F : one_in(200) ? uniform() : 0; });
  expect_right();
}

}  // namespace
}  // namespace tilesmith
