#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tilesmith {

// `word name=value ...`: the syntax that problems, workload lines and schedules share.
struct Line {
  struct Pair {
    std::string name;
    std::string value;
    auto operator<=>(const Pair&) const = default;
  };

  std::string word;  // Empty for a blank line or a comment.
  std::vector<Pair> pairs;

  [[nodiscard]] const std::string* find(std::string_view name) const;
  std::optional<std::string> take(std::string_view name);
  void set(std::string_view name, std::string value);
  auto operator<=>(const Line&) const = default;
};

// Allows spaces around `=`, commas between pairs, quoted values and a `#` comment. Lowers the case of names.
Line parse_line(std::string_view text);
std::string to_text(const Line& line);

std::string lower_case(std::string_view text);
std::string quoted_for_shell(std::string_view text);
int64_t parse_integer(std::string_view name, std::string_view text, int64_t minimum, int64_t maximum);

}  // namespace tilesmith
