// The operations on each channel of NHWC images. Their checks know every output.
#include <fmt/format.h>

#include <cmath>

#include "runtime/problem/images.h"
#include "tuner/verify/plain_epilogue.h"
#include "tuner/verify/test_case.h"

namespace tilesmith::images {
namespace {

struct Output {
  int64_t item, y, x, channel;
};

// Before the epilogue.
struct Expected {
  double value = 0;
  double magnitude = 0;  // Of its terms together.
  int roundings = 0;     // That a term may go through. As in BLAS's bound, so may the residual.
};

struct Inputs {
  [[nodiscard]] double pixel(const Output& at, int64_t row, int64_t column) const {
    return x[((at.item * key[h] + row) * key[w] + column) * key[c] + at.channel];
  }

  Key key;
  Reals x, y, bias, residual;
};

using Reference = Expected (*)(const Inputs&, const Output&);

Expected pooled(const Inputs& in, const Output& at) {
  using namespace pool;
  const Key& key = in.key;
  const int64_t top = at.y * key[stride_h] - key[pad_top];
  const int64_t left = at.x * key[stride_w] - key[pad_left];
  double most = -HUGE_VAL;
  double sum = 0;
  double magnitude = 0;
  double count = 0;
  for (int64_t y = std::max<int64_t>(top, 0); y < std::min<int64_t>(top + key[size_h], key[h]); ++y) {
    for (int64_t x = std::max<int64_t>(left, 0); x < std::min<int64_t>(left + key[size_w], key[w]); ++x) {
      const double value = in.pixel(at, y, x);
      if (std::isnan(value) || value > most) most = value;
      sum += value;
      magnitude += std::abs(value);
      ++count;
    }
  }
  if (key[kind] == largest) return {most};
  if (key[kind] == mean_with_padding) count = 1.0 * key[size_h] * key[size_w];
  return {sum / count, magnitude / count, 4 + key[size_h] + key[size_w]};
}

Expected scaled(const Inputs& in, const Output& at) {
  const double product = in.pixel(at, at.y, at.x) * in.y[at.item * in.key[c] + at.channel];
  return {product + in.bias[at.channel], std::abs(product) + std::abs(in.bias[at.channel]), 2};
}

Expected upsampled(const Inputs& in, const Output& at) {
  using namespace upsample;
  const Key& key = in.key;
  if (key[mode] == nearest) return {in.pixel(at, at.y / key[factor_h], at.x / key[factor_w])};
  const auto position = [&](int64_t output, int across) {
    const auto index = static_cast<double>(output);
    return key[mode] == linear ? std::max((index + 0.5) / key[factor_h + across] - 0.5, 0.0)
                               : index * (key[h + across] - 1) / std::max(key[out_h + across] - 1, 1);
  };
  const double y = position(at.y, 0);
  const double x = position(at.x, 1);
  Expected expected;
  for (const double row : {std::floor(y), std::floor(y) + 1}) {
    for (const double column : {std::floor(x), std::floor(x) + 1}) {
      const double weight = (1 - std::abs(y - row)) * (1 - std::abs(x - column));
      if (weight == 0) continue;
      const double term = weight * in.pixel(at, std::min(static_cast<int>(row), key[h] - 1),
                                            std::min(static_cast<int>(column), key[w] - 1));
      expected = {expected.value + term, expected.magnitude + std::abs(term), 12};
    }
  }
  return expected;
}

double check(const Inputs& in, const PlainEpilogue& epilogue, Reference reference, const Reals& out) {
  const Key& key = in.key;
  double error = 0;
  double squares = 0;
  for (int64_t i = 0; i < out.size(); ++i) {
    const int64_t pixel = i / key[c];
    const Output at{pixel / key[out_w] / key[out_h], pixel / key[out_w] % key[out_h], pixel % key[out_w],
                    i % key[c]};
    const auto [value, magnitude, roundings] = reference(in, at);
    const double residual = in.residual.size() == 0 ? 0 : in.residual[i];
    const auto [expected, slack] = epilogue(value, residual);
    if (std::isfinite(value)) squares += value * value;
    if (out[i] == expected || (std::isnan(out[i]) && std::isnan(expected))) continue;
    const double difference = (std::abs(out[i] - expected) - slack) / epilogue.steepness();
    if (!std::isfinite(difference) || difference > 0x1p-24 * roundings * (magnitude + std::abs(residual)))
      throw WrongResult(fmt::format("pixel {}, channel {} is {}, not {}", pixel, at.channel, out[i], expected));
    error = std::max(error, difference);
  }
  return squares == 0 ? 0 : error / std::sqrt(squares / static_cast<double>(out.size()));
}

template <Reference reference>
TestCase test_case(const Problem& problem, InputGenerator& generator) {
  const Inputs in{problem.key, generator.reals(Operand::x), generator.reals(Operand::y),
                  generator.reals(Operand::bias), generator.residual()};
  const float scale = generator.scale();
  for (const Reals* operand : {&in.x, &in.y, &in.bias, &in.residual}) {
    for (int64_t i = 0; i < operand->size(); ++i)
      operand->set(i, (operand == &in.y ? 1 : scale) * generator.input());
  }
  if (generator.input_kind() == TestInput::non_finite) {
    for (const float stray : {NAN, -NAN, HUGE_VALF, -HUGE_VALF})
      in.x.set(static_cast<int64_t>(generator.below(in.x.size())), stray);
  }
  return {.x = in.x.buffer(),
          .y = in.y.buffer(),
          .bias = in.bias.buffer(),
          .residual = in.residual.buffer(),
          .initial_out = generator.buffer(Operand::out),
          .make_check = [in, epilogue = PlainEpilogue(problem)]() -> Check {
            return [=](std::span<const std::byte> out, bool /*is_ordinary*/) {
              return check(in, epilogue, reference, {TS_F32, out});
            };
          }};
}

}  // namespace
}  // namespace tilesmith::images

namespace tilesmith::pool {
extern const Tester tester{images::test_case<images::pooled>};
}

namespace tilesmith::scale {
extern const Tester tester{images::test_case<images::scaled>};
}

namespace tilesmith::upsample {
extern const Tester tester{images::test_case<images::upsampled>};
}
