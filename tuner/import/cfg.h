// The syntax of darknet's cfg files.
#pragma once

#include <map>
#include <optional>

#include "tuner/system/files.h"

namespace tilesmith {

// `[kind]` and the `key=value` lines under it. Its readers throw errors that name the line.
class CfgSection {
 public:
  CfgSection(std::string kind, std::string place) : kind_(std::move(kind)), place_(std::move(place)) {}

  // As in darknet, the first value of a key counts.
  void add(const std::string& key, std::string value, std::string place) {
    values_.try_emplace(key, Value{std::move(value), std::move(place)});
  }

  [[nodiscard]] const std::string& kind() const { return kind_; }
  [[nodiscard]] std::string word(const std::string& key, const std::string& otherwise) const;
  [[nodiscard]] int64_t number(const std::string& key, int64_t otherwise, int64_t minimum = 1) const;
  [[nodiscard]] bool flag(const std::string& key) const { return number(key, 0, -max_number) != 0; }
  // A required list.
  [[nodiscard]] std::vector<int64_t> numbers(const std::string& key) const;

  // At the key's line, if it has one.
  [[noreturn]] void fail(const std::string& message, const std::string& key = "") const;

  static constexpr int64_t max_number = 1 << 30;

 private:
  struct Value {
    std::string text, place;
  };
  [[nodiscard]] int64_t parse(const std::string& key, std::string_view text, int64_t minimum) const;

  std::string kind_, place_;
  std::map<std::string, Value> values_;
};

std::vector<CfgSection> read_cfg_sections(const fs::path& file);

}  // namespace tilesmith
