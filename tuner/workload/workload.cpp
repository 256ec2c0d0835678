#include "tuner/workload/workload.h"

#include <map>
#include <set>

#include "runtime/error.h"
#include "runtime/problem/text.h"
#include "tuner/workload/text_file.h"

namespace tilesmith {
namespace {

constexpr int64_t max_count = 1'000'000'000'000;

// Says where an error in `body` was found.
void at(const std::string& place, const auto& body) try { body(); } catch (const Error& error) {
  throw Error(error.status(), place + ": " + error.what());
}

class WorkloadReader {
 public:
  explicit WorkloadReader(const std::vector<std::string>& overrides) {
    at("--set", [&] { overrides_ = parse_line(fmt::format("set {}", fmt::join(overrides, " "))); });
  }

  void read(const std::string& source) {
    std::error_code ignored;
    if (source.find('=') != std::string::npos && !fs::exists(source, ignored)) {
      at(fmt::format("'{}'", source), [&] { add(source); });
      return;
    }
    const std::vector<std::string> lines = read_lines(source);
    const size_t before = lines_added_;
    for (size_t i = 0; i < lines.size(); ++i) at(fmt::format("{}:{}", source, i + 1), [&] { add(lines[i]); });
    if (lines_added_ == before) reject("{} holds no problems", source);
  }

  Workload finish() {
    for (const auto& [name, value] : overrides_.pairs) {
      if (!overridden_.contains(name)) reject("--set: no problem of the workload has the key {:?}", name);
    }
    return std::move(workload_);
  }

 private:
  void add(std::string_view text) {
    Line line = parse_line(text);
    if (line.word.empty() && line.pairs.empty()) return;
    for (const auto& [name, value] : overrides_.pairs) {
      if (!has_key(operation_named(line.word), name)) continue;
      line.set(name, value);
      overridden_.insert(name);
    }
    const int64_t count = parse_integer("count", line.take("count").value_or("1"), 1, max_count);
    std::string name = line.take("name").value_or("");
    const Problem problem = parse_problem(std::move(line));
    const auto [position, is_new] = positions_.try_emplace({problem.key, problem.accuracy}, workload_.size());
    if (is_new) workload_.push_back({problem, 0, std::move(name)});
    workload_[position->second].count += count;
    ++lines_added_;
  }

  Line overrides_;
  std::set<std::string> overridden_;
  Workload workload_;
  std::map<std::pair<Key, Accuracy>, size_t> positions_;
  size_t lines_added_ = 0;
};

}  // namespace

Workload read_workload(const std::vector<std::string>& sources, const std::vector<std::string>& overrides) {
  WorkloadReader reader(overrides);
  for (const std::string& source : sources) reader.read(source);
  return reader.finish();
}

}  // namespace tilesmith
