#include "runtime/problem/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "runtime/error.h"
#include "runtime/problem/range.h"

namespace tilesmith {
namespace {

constexpr std::array<std::string_view, 4> accuracy_words{"strict", "standard", "fast", "tf32"};

int32_t parse_word(std::string_view name, std::string_view text, std::span<const std::string_view> words) {
  const auto word = std::ranges::find(words, lower_case(text));
  if (word == words.end()) reject("{} must be one of {}, not {:?}", name, fmt::join(words, ", "), text);
  return static_cast<int32_t>(word - words.begin());
}

template <typename Real>
std::optional<double> parse_as(std::string_view text) {
  const std::string_view digits = text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
  Real value = 0;
  const auto [end, failure] = std::from_chars(digits.begin(), digits.end(), value);
  if (failure != std::errc() || end != digits.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<double> parse_in_type(const Key& key, std::string_view text) {
  return is_double(key) ? parse_as<double>(text) : parse_as<float>(text);
}

double parse_real(const Key& key, std::string_view name, std::string_view text) {
  const auto value = parse_in_type(key, text);
  if (!value) reject("{} must be a finite number, not {:?}", name, text);
  return *value;
}

// `2`, `-0.5i` or `1e-3+2i`.
std::complex<double> parse_scalar(const Key& key, std::string_view name, std::string_view text) {
  if (!is_complex(key)) return parse_real(key, name, text);
  if (const auto real = parse_in_type(key, text)) return *real;
  const bool is_imaginary =
      !text.empty() && std::string_view("ijIJ").find(text.back()) != std::string_view::npos;
  for (size_t sign = 0; is_imaginary && sign < text.size(); ++sign) {
    if (sign > 0 && text[sign] != '+' && text[sign] != '-') continue;
    const auto real = sign == 0 ? 0.0 : parse_in_type(key, text.substr(0, sign));
    const auto imaginary = parse_in_type(key, text.substr(sign, text.size() - 1 - sign));
    if (real && imaginary) return {*real, *imaginary};
  }
  reject("{} must be a finite number such as 2, 0.5i or 1-2i, not {:?}", name, text);
}

std::string scalar_text(const Key& key, std::complex<double> value) {
  const auto digits = [&](double part) {
    return is_double(key) ? fmt::to_string(part) : fmt::to_string(static_cast<float>(part));
  };
  if (value.imag() == 0) return digits(value.real());
  return fmt::format("{}{}{}i", digits(value.real()), value.imag() > 0 ? "+" : "", digits(value.imag()));
}

// What follows an activation's name, as in `clip:0:6`.
std::vector<std::string_view> act_value_names(const Key& key) {
  if (key[act_field] == static_cast<int>(Act::leaky)) return {"SLOPE"};
  if (key[act_field] == static_cast<int>(Act::clip)) return {"LOW", "HIGH"};
  if (is_smooth(static_cast<Act>(key[act_field]))) return {"SCALE", "SHIFT"};
  return {};
}

// A smooth activation's, where none are given.
constexpr ActValues unscaled{1, 0};

ActValues parse_act_values(const Key& key, std::string_view text) {
  const std::vector<std::string_view> names = act_value_names(key);
  const std::string_view act = text.substr(0, text.find(':'));
  if (is_smooth(static_cast<Act>(key[act_field])) && act == text) return unscaled;
  if (std::ranges::count(text, ':') != std::ssize(names))
    reject("expected act={}{}{}, not {:?}", act, names.empty() ? "" : ":", fmt::join(names, ":"), text);
  ActValues values{};
  for (size_t i = 0; i < names.size(); ++i) {
    text.remove_prefix(text.find(':') + 1);
    values[i] = parse_real(key, fmt::format("{}'s {}", act, names[i]), text.substr(0, text.find(':')));
  }
  if (key[act_field] == static_cast<int>(Act::clip) && values[0] > values[1])
    reject("clip's LOW, {}, is above its HIGH, {}", scalar_text(key, values[0]), scalar_text(key, values[1]));
  return values;
}

// Padding has two sides of each.
int axes_of(const Setting& setting) { return setting.count > 3 ? setting.count / 2 : setting.count; }

// Fewer numbers than fields repeat: `pad=1x2` is `pad=1x2x1x2`.
void fill(Key& key, const Setting& setting, std::string_view value) {
  if (!setting.words.empty()) {
    key[setting.field] = parse_word(setting.name, value, setting.words);
    return;
  }
  std::vector<int64_t> numbers;
  for (size_t start = 0; start <= value.size();) {
    const size_t end =
        setting.count == 1 ? value.size() : std::min(value.find_first_of("xX", start), value.size());
    numbers.push_back(parse_integer(setting.name, value.substr(start, end - start), setting.minimum, max_size));
    start = end + 1;
  }
  const int axes = axes_of(setting);
  if (const auto given = std::ssize(numbers); given != 1 && given != axes && given != setting.count) {
    reject("{} takes 1{} or {} numbers, not {}", setting.name,
           axes == setting.count ? "" : fmt::format(", {}", axes), setting.count, given);
  }
  for (int i = 0; i < setting.count; ++i)
    key[setting.field + i] = static_cast<int32_t>(numbers[i % numbers.size()]);
}

// `1..512`: the key takes the larger end.
void fill_range(Key& key, Range& range, const Setting& setting, std::string_view value) {
  if (!setting.may_vary)
    reject(
        "{} cannot be a range; only gemm's m and n, attention's queries and keys, and the batch and the sides "
        "of images can",
        setting.name);
  const size_t dots = value.find("..");
  fill(key, setting, value.substr(0, dots));
  const int32_t least = key[setting.field];
  fill(key, setting, value.substr(dots + 2));
  if (least > key[setting.field]) reject("the range {}={} runs backwards", setting.name, value);
  if (least == key[setting.field]) return;
  *std::ranges::find(range.sizes, 0, &OpenSize::field) = {setting.field, least};
}

void fill_setting(Problem& problem, Range& range, const Setting& setting, std::string_view value) {
  range.given |= bit_of(setting);
  if (setting.field == act_field) {
    fill(problem.key, setting, value.substr(0, value.find(':')));
    problem.act_values = parse_act_values(problem.key, value);
  } else if (setting.words.empty() && value.find("..") != std::string::npos) {
    fill_range(problem.key, range, setting, value);
  } else {
    fill(problem.key, setting, value);
  }
}

std::string value_text(const Key& key, const Setting& setting) {
  if (!setting.words.empty()) return std::string(setting.words[key[setting.field]]);
  const auto numbers = std::span(key).subspan(setting.field, setting.count);
  const auto repeats = [&](int period) {
    return std::equal(numbers.begin() + period, numbers.end(), numbers.begin());
  };
  const int axes = axes_of(setting);
  return fmt::format("{}", fmt::join(numbers.first(repeats(1)      ? 1
                                                   : repeats(axes) ? axes
                                                                   : setting.count),
                                     "x"));
}

std::vector<std::string_view> key_names(const Operation& operation) {
  std::vector<std::string_view> names;
  names.reserve(operation.settings.size() + 3);
  for (const Setting& setting : operation.settings) {
    if (!setting.derived) names.push_back(setting.name);
  }
  if (operation.has_alpha) names.emplace_back("alpha");
  if (operation.has_beta) names.emplace_back("beta");
  names.emplace_back("accuracy");
  return names;
}

void check_keys(const Operation& operation, const Line& line) {
  for (const auto& [name, value] : line.pairs) {
    if (!has_key(operation, name)) {
      reject("{} has no key {:?}; its keys are {}", operation.name, name,
             fmt::join(key_names(operation), ", "));
    }
  }
  for (const auto& [name, only] : operation.constants) {
    const std::string* value = line.find(name);
    if (value != nullptr && lower_case(*value) != only) {
      unsupported("{0}={1} is not supported: {2} takes only {0}={3}", name, *value, operation.name, only);
    }
  }
}

Line line_of(const Problem& problem, bool has_defaults) {
  const Operation& operation = operation_of(problem.key);
  Line line{.word = std::string(operation.name)};
  for (const Setting& setting : operation.settings) {
    if (const OpenSize* open = open_size(problem.range, setting.field)) {
      line.set(setting.name, fmt::format("{}..{}", open->least, problem.key[setting.field]));
    } else if (!setting.derived && (has_defaults || !is_default(problem.key, setting) ||
                                    (problem.range.given & bit_of(setting)) != 0)) {
      line.set(setting.name, value_text(problem.key, setting));
    }
  }
  const bool is_unscaled =
      is_smooth(static_cast<Act>(problem.key[act_field])) && problem.act_values == unscaled;
  for (const double value :
       std::span(problem.act_values).first(is_unscaled ? 0 : act_value_names(problem.key).size()))
    line.set("act", fmt::format("{}:{}", *line.find("act"), scalar_text(problem.key, value)));
  if (problem.alpha != 1.0) line.set("alpha", scalar_text(problem.key, problem.alpha));
  if (operation.has_beta && (has_defaults || problem.beta != 0.0))
    line.set("beta", scalar_text(problem.key, problem.beta));
  if (has_defaults || problem.accuracy != Accuracy::standard)
    line.set("accuracy", std::string(to_text(problem.accuracy)));
  return line;
}

int32_t id_of(const Operation& operation) {
  return static_cast<int32_t>(std::ranges::find(operations(), &operation) - operations().begin());
}

}  // namespace

const Operation& operation_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Operation* operation : operations()) names.push_back(operation->name);
  return *operations()[parse_word("the operation", name.substr(0, 40), names)];
}

bool has_key(const Operation& operation, std::string_view name) {
  return std::ranges::count(key_names(operation), name) != 0 ||
         std::ranges::any_of(operation.constants, [&](const auto& constant) { return constant.first == name; });
}

Problem parse_problem(Line line) {
  const Operation& operation = operation_named(line.word);
  check_keys(operation, line);
  Problem problem{.key = {id_of(operation)}};
  Range range;
  for (const Setting& setting : operation.settings) {
    if (const auto value = line.take(setting.name)) {
      fill_setting(problem, range, setting, *value);
    } else if (setting.fallback != nullptr) {
      fill_default(problem.key, setting);
    } else {
      reject("{} needs a value for {}", operation.name, setting.name);
    }
  }
  if (const auto value = line.take("alpha")) problem.alpha = parse_scalar(problem.key, "alpha", *value);
  if (const auto value = line.take("beta")) problem.beta = parse_scalar(problem.key, "beta", *value);
  if (const auto value = line.take("accuracy")) {
    problem.accuracy = static_cast<Accuracy>(parse_word("accuracy", *value, accuracy_words));
  }
  finish_types(problem.key);
  if (problem.accuracy == Accuracy::tf32 && !is_on_gpu(problem.key)) reject("accuracy=tf32 needs device=cuda");
  if (problem.accuracy == Accuracy::tf32 && problem.key[type_field] != f32)
    reject("accuracy=tf32 needs type=f32");
  operation.finish(problem);
  if (!range.is_empty()) set_range(problem, range);
  return problem;
}

Line spelled_out(const Problem& problem) { return line_of(problem, true); }

std::string to_text(const Problem& problem) { return to_text(line_of(problem, false)); }

std::string_view to_text(Accuracy accuracy) { return accuracy_words[static_cast<size_t>(accuracy)]; }

Pattern parse_pattern(Line line) {
  const Operation& operation = operation_named(line.word);
  Pattern pattern{.low = {id_of(operation)}};
  pattern.high.fill(std::numeric_limits<int32_t>::max());
  pattern.high[0] = pattern.low[0];
  if (!has_key(operation, "act")) pattern.high[act_field] = 0;
  for (const Setting& setting : operation.settings) {
    if (setting.words.empty()) std::fill_n(&pattern.low[setting.field], setting.count, setting.minimum);
    const auto value = line.take(setting.name);
    if (!value) continue;
    const size_t dots = value->find("..");
    fill(pattern.low, setting, value->substr(0, dots));
    if (!value->ends_with(".."))
      fill(pattern.high, setting, dots == std::string::npos ? *value : value->substr(dots + 2));
    if (pattern.low[setting.field] > pattern.high[setting.field])
      reject("{}={} is an empty range", setting.name, *value);
  }
  if (!line.pairs.empty()) reject("a {} pattern has no key {:?}", operation.name, line.pairs[0].name);
  return pattern;
}

Pattern parse_kernel_pattern(const Line& line) {
  Pattern pattern = parse_pattern(line);
  for (const Setting& setting : {type_setting(), out_type_setting()}) {
    if (line.find(setting.name) == nullptr) pattern.high[setting.field] = pattern.low[setting.field];
  }
  return pattern;
}

}  // namespace tilesmith
