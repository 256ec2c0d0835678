#include "integrations/onnxruntime/activation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <set>

namespace tilesmith::onnx {
namespace {

using Curve = std::function<double(double)>;

constexpr size_t most_nodes = 12;
constexpr double far = 0x1p100;
constexpr double tolerance = 2e-6;  // A model's constants are floats, sometimes written with few digits.

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
double hardswish(double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; }
double mish(double x) { return x * std::tanh(softplus(x)); }
double gelu(double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }
double gelu_tanh(double x) { return x * sigmoid(std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * x * x)); }
double silu(double x) { return x * sigmoid(x); }

Curve leaky(double slope) {
  return [=](double x) { return x < 0 ? slope * x : x; };
}
Curve clip(double low, double high, double scale = 1, double shift = 0) {
  return [=](double x) { return std::min(std::max(scale * x + shift, low), high); };
}

std::optional<double> scalar_of(const Value& value) {
  const auto constant = constant_of<float>(value);
  return constant && constant->size() == 1 ? std::optional<double>((*constant)[0]) : std::nullopt;
}

Curve clip_of(const Node& node) {
  const auto bound = [&](size_t input, const char* name, float none) {
    const Value given = input_of(node, input);
    return given == nullptr ? attribute(node, name, none) : scalar_of(given).value_or(NAN);
  };
  const double low = bound(1, "min", -HUGE_VALF);
  const double high = bound(2, "max", HUGE_VALF);
  return std::isnan(low) || std::isnan(high) ? Curve() : clip(low, high);
}

// Null unless the node is a function of its first input.
Curve unary_function(const Node& node) {
  static const std::map<std::string, double (*)(double)> plain{
      {"Erf", std::erf},        {"Exp", std::exp},    {"Log", std::log},
      {"Tanh", std::tanh},      {"Sigmoid", sigmoid}, {"Softplus", softplus},
      {"HardSwish", hardswish}, {"Mish", mish},       {"com.microsoft.Gelu", gelu}};
  const std::string kind = operator_of(node);
  if (plain.contains(kind)) return plain.at(kind);
  if (kind == "Identity") return leaky(1);
  if (kind == "Neg") return std::negate();
  if (kind == "Relu") return leaky(0);
  if (kind == "LeakyRelu") return leaky(attribute(node, "alpha", 0.01F));
  if (kind == "Clip") return clip_of(node);
  if (kind == "HardSigmoid") return clip(0, 1, attribute(node, "alpha", 0.2F), attribute(node, "beta", 0.5F));
  if (kind == "Gelu") return attribute<std::string>(node, "approximate", "none") == "tanh" ? gelu_tanh : gelu;
  if (kind == "Swish" && attribute(node, "alpha", 1.0F) == 1) return silu;
  return {};
}

using Binary = double (*)(double, double);

Binary binary_function(const Node& node) {
  static const std::map<std::string, Binary> all{
      {"Add", [](double a, double b) { return a + b; }},
      {"Sub", [](double a, double b) { return a - b; }},
      {"Mul", [](double a, double b) { return a * b; }},
      {"Div", [](double a, double b) { return a / b; }},
      {"Max", std::fmax},
      {"Min", std::fmin},
      {"Pow", std::pow},
      {"PRelu", [](double a, double b) { return a < 0 ? a * b : a; }}};
  const auto found = all.find(operator_of(node));
  return found == all.end() || node.GetInputs().size() != 2 ? nullptr : found->second;
}

// Elementwise nodes, each of which reads only scalars, `x` and the nodes before it.
class Chain {
 public:
  explicit Chain(const Value& x) : rank_(std::max<size_t>(shape_of(x).size(), 1)), values_{x} {
    for (int power = -20; power <= 100; ++power) add_samples(std::ldexp(1, power));
    for (int quarter = 0; quarter <= 32; ++quarter) add_samples(quarter / 4.0);
  }

  // Takes one more node, if there is one.
  bool grow() {
    if (nodes_.size() == most_nodes) return false;
    for (const Value& value : values_) {
      for (const auto& [reader, index] : value.GetConsumers()) {
        if (!has(reader) && take(reader)) return true;
      }
    }
    return false;
  }

  // Whether only its last value is read elsewhere.
  [[nodiscard]] bool is_closed() const {
    return std::all_of(values_.begin(), values_.end() - 1, [&](const Value& value) {
      return !value.IsGraphOutput() &&
             std::ranges::all_of(value.GetConsumers(), [&](const auto& read) { return has(read.node); });
    });
  }

  double operator()(double x) const {
    Results results{x};
    for (size_t i = 0; i < steps_.size(); ++i) results[i + 1] = steps_[i](results);
    return results[steps_.size()];
  }

  // Whether it is `scale * act(x) + shift`.
  [[nodiscard]] bool equals(const Curve& act, double scale = 1, double shift = 0) const {
    return std::ranges::all_of(samples_, [&](double x) {
      const double y = act(x);
      const double size = std::abs(scale) * (std::abs(y) + std::min(std::abs(x), 1.0)) + std::abs(shift) / 16;
      return std::abs((*this)(x) - (scale * y + shift)) <= tolerance * size;
    });
  }

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }

 private:
  using Results = std::array<double, most_nodes + 1>;
  using Step = std::function<double(const Results&)>;

  [[nodiscard]] bool has(const Node& node) const {
    return std::ranges::count(nodes_, node.GetId(), &Node::GetId) != 0;
  }

  void add_samples(double x) { samples_.insert(samples_.end(), {x, -x}); }

  // Null if it is neither a value of the chain nor a scalar.
  Step operand(const Value& value) {
    const auto own = std::ranges::find(values_, value.GetName(), &Value::GetName);
    if (own != values_.end())
      return [index = own - values_.begin()](const Results& results) { return results[index]; };
    const std::optional<double> scalar = scalar_of(value);
    if (!scalar || shape_of(value).size() > rank_) return {};
    if (std::abs(*scalar) < far) add_samples(*scalar);  // The function may turn there.
    return [number = *scalar](const Results& /*results*/) { return number; };
  }

  bool take(const Node& node) {
    const Curve unary = unary_function(node);
    const Binary binary = binary_function(node);
    if (!unary && binary == nullptr) return false;
    const Step a = operand(input_of(node, 0));
    const Step b = unary ? a : operand(input_of(node, 1));
    if (!a || !b) return false;
    steps_.emplace_back(
        [=](const Results& results) { return unary ? unary(a(results)) : binary(a(results), b(results)); });
    nodes_.push_back(node);
    values_.push_back(output_of(node));
    return true;
  }

  size_t rank_;
  std::vector<Value> values_;  // `x`, and each node's output.
  std::vector<Node> nodes_;
  std::vector<Step> steps_;
  std::vector<double> samples_;
};

std::optional<Activation> as_smooth(const Chain& chain) {
  for (const auto& [name, act] : {std::pair("silu", &silu),
                                  {"hardswish", &hardswish},
                                  {"mish", &mish},
                                  {"gelu", &gelu},
                                  {"gelu_tanh", &gelu_tanh},
                                  {"sigmoid", &sigmoid}}) {
    if (chain.equals(act)) return {{name}};
    const auto shift = static_cast<float>(chain(-far));
    const auto scale = static_cast<float>((chain(64) - shift) / act(64));
    if (std::isnormal(scale) && std::isfinite(shift) && chain.equals(act, scale, shift))
      return {{fmt::format("{}:{}:{}", name, scale, shift)}};
  }
  return std::nullopt;
}

// Where a chain that only rises, or only falls, gives `y`.
double solve(const Chain& chain, double y) {
  double below = chain(far) > chain(-far) ? -0x1p30 : 0x1p30;
  double above = -below;
  for (int halving = 0; halving < 100; ++halving) {
    const double middle = (below + above) / 2;
    (chain(middle) < y ? below : above) = middle;
  }
  return below;
}

// Hard sigmoid is one.
std::optional<Activation> as_clip(const Chain& chain, bool may_rescale) {
  const double low = std::min(chain(-far), chain(far));
  const double high = std::max(chain(-far), chain(far));
  if (low <= -far / 2 || high >= far / 2) return std::nullopt;
  const std::string act =
      fmt::format("clip:{}:{}", static_cast<float>(low + 0.0), static_cast<float>(high + 0.0));
  if (chain.equals(clip(low, high))) return {{act}};
  const double quarter = (high - low) / 4;
  const double first = solve(chain, low + quarter);
  const double scale = 2 * quarter / (solve(chain, high - quarter) - first);
  const double shift = low + quarter - scale * first;
  if (may_rescale && std::isnormal(scale) && chain.equals(clip(low, high, scale, shift)))
    return {{act, scale, shift}};
  return std::nullopt;
}

std::optional<Activation> as_activation(const Chain& chain, bool may_rescale) {
  if (chain.equals(leaky(0))) return {{"relu"}};
  if (const auto slope = static_cast<float>(-chain(-1)); std::isfinite(slope) && chain.equals(leaky(slope)))
    return {{slope == 1 ? "none" : fmt::format("leaky:{}", slope)}};
  if (auto smooth = as_smooth(chain)) return smooth;
  return as_clip(chain, may_rescale);
}

}  // namespace

std::optional<Activation> find_activation(const Value& x, bool may_rescale) {
  std::optional<Activation> longest;
  for (Chain chain(x); chain.grow();) {
    if (!chain.is_closed()) continue;
    if (std::optional<Activation> found = as_activation(chain, may_rescale)) {
      found->nodes = chain.nodes();
      longest = std::move(found);
    }
  }
  return longest;
}

}  // namespace tilesmith::onnx
