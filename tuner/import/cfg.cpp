#include "tuner/import/cfg.h"

#include <ranges>

#include "runtime/error.h"
#include "runtime/problem/line.h"
#include "tuner/import/text_file.h"

namespace tilesmith {

std::string CfgSection::word(const std::string& key, const std::string& otherwise) const {
  const auto value = values_.find(key);
  return value == values_.end() ? otherwise : value->second.text;
}

int64_t CfgSection::parse(const std::string& key, std::string_view text, int64_t minimum) const try {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (const size_t point = text.find('.');
      point != std::string::npos && text.find_first_not_of('0', point + 1) == std::string::npos)
    text = text.substr(0, point);
  return parse_integer(key, text, minimum, max_number);
} catch (const Error& error) {
  fail(error.what(), key);
}

int64_t CfgSection::number(const std::string& key, int64_t otherwise, int64_t minimum) const {
  return values_.contains(key) ? parse(key, word(key, ""), minimum) : otherwise;
}

std::vector<int64_t> CfgSection::numbers(const std::string& key) const {
  const std::string text = word(key, "");
  if (text.empty()) fail(fmt::format("[{}] needs a value for {}", kind_, key));
  std::vector<int64_t> all;
  for (const auto piece : std::views::split(text, ','))
    all.push_back(parse(key, {piece.begin(), piece.end()}, -max_number));
  return all;
}

void CfgSection::fail(const std::string& message, const std::string& key) const {
  reject("{}: {}", values_.contains(key) ? values_.at(key).place : place_, message);
}

std::vector<CfgSection> read_cfg_sections(const fs::path& file) {
  std::vector<CfgSection> sections;
  int number = 0;
  for (const std::string& whole : read_lines(file)) {
    const std::string place = fmt::format("{}:{}", file.string(), ++number);
    std::string line = lower_case(whole.substr(0, whole.find_first_of("#;")));
    std::erase_if(line, [](char letter) { return letter == ' ' || letter == '\t' || letter == '"'; });
    if (line.empty()) continue;
    const size_t equals = line.find('=');
    if (line.starts_with('[') && line.ends_with(']')) {
      sections.emplace_back(line.substr(1, line.size() - 2), place);
    } else if (sections.empty()) {
      reject("{}: expected [net], found {:?}", place, line.substr(0, 40));
    } else if (equals == std::string::npos || line.starts_with('[')) {
      reject("{}: expected [LAYER] or KEY=VALUE, found {:?}", place, line.substr(0, 40));
    } else {
      sections.back().add(line.substr(0, equals), line.substr(equals + 1), place);
    }
  }
  return sections;
}

}  // namespace tilesmith
