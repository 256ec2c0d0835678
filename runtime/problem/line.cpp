#include "runtime/problem/line.h"

#include <algorithm>
#include <charconv>

#include "runtime/error.h"

namespace tilesmith {
namespace {

constexpr std::string_view spaces = " \t\r\n";
constexpr std::string_view separators = " \t\r\n,;";
constexpr size_t max_pairs = 64;

void skip(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

std::string_view take_until(std::string_view& text, std::string_view ends) {
  const std::string_view taken = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(taken.size());
  return taken;
}

void skip_to_word(std::string_view& text) {
  for (skip(text, separators); text.starts_with('#'); skip(text, separators)) take_until(text, "\r\n");
}

std::string_view take_word(std::string_view& text) { return take_until(text, " \t\r\n,;=#"); }

std::string_view take_value(std::string_view& text, std::string_view name) {
  if (!text.starts_with('"') && !text.starts_with('\'')) {
    // A name is free text, so a # within it starts no comment.
    const std::string_view value =
        name == "name" && !text.starts_with('#') ? take_until(text, " \t\r\n,;=") : take_word(text);
    skip(text, spaces);
    if (value.empty() || text.starts_with('=')) reject("{} has no value", name);
    return value;
  }
  const std::string_view quote = text.substr(0, 1);
  text.remove_prefix(1);
  const std::string_view value = take_until(text, quote);
  if (text.empty()) reject("the value of {} has no closing quote", name);
  text.remove_prefix(1);
  if (name == "name" && text.starts_with('#'))
    reject("put the # inside the name's quotes, or a space before it");
  return value;
}

}  // namespace

const std::string* Line::find(std::string_view name) const {
  const auto pair = std::ranges::find(pairs, name, &Pair::name);
  return pair == pairs.end() ? nullptr : &pair->value;
}

std::optional<std::string> Line::take(std::string_view name) {
  const auto pair = std::ranges::find(pairs, name, &Pair::name);
  if (pair == pairs.end()) return std::nullopt;
  std::string value = std::move(pair->value);
  pairs.erase(pair);
  return value;
}

void Line::set(std::string_view name, std::string value) {
  const auto pair = std::ranges::find(pairs, name, &Pair::name);
  if (pair == pairs.end()) {
    pairs.push_back({std::string(name), std::move(value)});
  } else {
    pair->value = std::move(value);
  }
}

Line parse_line(std::string_view text) {
  skip_to_word(text);
  Line line{.word = lower_case(take_word(text))};
  for (skip_to_word(text); !text.empty(); skip_to_word(text)) {
    std::string name = lower_case(take_word(text));
    skip(text, spaces);
    if (name.empty() && line.pairs.empty())
      reject("expected an operation, such as gemm or conv, before the keys");
    if (name.empty() || !text.starts_with('=')) reject("expected KEY=VALUE, found {:?}", name.substr(0, 40));
    text.remove_prefix(1);
    skip(text, spaces);
    if (line.find(name) != nullptr) reject("{} is given twice", name);
    if (line.pairs.size() == max_pairs) reject("a line has at most {} keys", max_pairs);
    std::string value(take_value(text, name));
    line.pairs.push_back({std::move(name), std::move(value)});
  }
  return line;
}

std::string to_text(const Line& line) {
  std::string text = line.word;
  for (const auto& [name, value] : line.pairs) text.append(" ").append(name).append("=").append(value);
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  // Not std::tolower, which follows the application's locale.
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lowered;
}

int64_t parse_integer(std::string_view name, std::string_view text, int64_t minimum, int64_t maximum) {
  int64_t value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (failure != std::errc() || end != text.end() || value < minimum || value > maximum) {
    throw Error(value > maximum ? TS_UNSUPPORTED : TS_INVALID_ARGUMENT,
                fmt::format("{} must be a whole number from {} to {}, not {:?}", name, minimum, maximum,
                            text.substr(0, 40)));
  }
  return value;
}

std::string quoted_for_shell(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

}  // namespace tilesmith
