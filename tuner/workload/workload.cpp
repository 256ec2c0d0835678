#include "tuner/workload/workload.h"

#include <algorithm>
#include <map>
#include <set>

#include "runtime/error.h"
#include "runtime/problem/text.h"
#include "tuner/import/model.h"
#include "tuner/import/text_file.h"

namespace tilesmith {
namespace {

constexpr int64_t max_count = 1'000'000'000'000;

std::string extension_of(const std::string& source) {
  return lower_case(fs::path(source).extension().string());
}

// A name may hold an equals sign.
Dimensions parse_dimensions(const std::vector<std::string>& settings) {
  Dimensions dimensions;
  for (const std::string& setting : settings) {
    const size_t equals = setting.rfind('=');
    if (equals == std::string::npos) reject("expected NAME=VALUE, found {:?}", setting);
    const std::string name = setting.substr(0, equals);
    if (!dimensions.emplace(name, parse_integer(name, setting.substr(equals + 1), 0, max_size)).second)
      reject("{} is given twice", name);
  }
  return dimensions;
}

// A model may name a layer anything, and the line must read back.
std::string line_of(const std::string& problem, int64_t count, std::string name) {
  std::ranges::replace_if(
      name, [](char letter) { return letter == '"' || (letter >= 0 && letter < ' '); }, '_');
  const bool is_bare = std::ranges::none_of(name, [](char letter) {
    return letter < 0 || std::string_view(" ,;=#'").find(letter) != std::string::npos;
  });
  return fmt::format("{0} count={1}{2}{3}{4}{3}", problem, count,
                     name.empty() ? "" : " name=", is_bare ? "" : "\"", name);
}

class WorkloadReader {
 public:
  WorkloadReader(const std::vector<std::string>& overrides, const ModelOptions& models)
      : note_left_out_(models.note_left_out) {
    at("--dim", [&] { dimensions_ = parse_dimensions(models.dimensions); });
    at("--set", [&] { overrides_ = parse_line(fmt::format("set {}", fmt::join(overrides, "\n"))); });
  }

  void read(const std::string& source) {
    std::error_code ignored;
    if (source.find('=') != std::string::npos && !fs::exists(source, ignored)) {
      at(fmt::format("'{}'", source), [&] { add(source); });
      return;
    }
    const size_t before = lines_added_;
    if (is_model_file(source)) {
      add(source, extension_of(source) == ".cfg" ? read_darknet_cfg(source) : read_onnx(source, dimensions_));
    } else {
      const std::vector<std::string> lines = read_lines(source);
      for (size_t i = 0; i < lines.size(); ++i) at(fmt::format("{}:{}", source, i + 1), [&] { add(lines[i]); });
    }
    if (lines_added_ == before) reject("{} holds no problems", source);
  }

  Workload finish() {
    for (const auto& [name, value] : overrides_.pairs) {
      if (!overridden_.contains(name)) reject("--set: no problem of the workload has the key {:?}", name);
    }
    for (const auto& [name, value] : dimensions_) {
      if (!symbols_.contains(name)) reject("--dim: no model has the symbolic size {:?}", name);
    }
    return std::move(workload_);
  }

 private:
  void add(const std::string& file, const Model& model) {
    symbols_.insert(model.symbols.begin(), model.symbols.end());
    for (const auto& [name, problem, count] : model.layers) {
      at(fmt::format("{}: {:?}", file, name), [&] {
        try {
          add(line_of(problem, count, name));
        } catch (const Error& error) {
          if (error.status() != TS_UNSUPPORTED) throw;
          note_left_out_(fmt::format("{:?}: {}", name, error.what()));
        }
      });
    }
    std::ranges::for_each(model.left_out, note_left_out_);
  }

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
    const auto [position, is_new] = positions_.try_emplace(identity_of(problem), workload_.size());
    if (is_new) workload_.push_back({problem, 0, std::move(name)});
    int64_t& total = workload_[position->second].count;
    total += count;
    if (total > max_count) reject("this problem's counts add up to more than {}", max_count);
    ++lines_added_;
  }

  std::function<void(const std::string&)> note_left_out_;
  Dimensions dimensions_;
  std::set<std::string> symbols_;
  Line overrides_;
  std::set<std::string> overridden_;
  Workload workload_;
  std::map<Identity, size_t> positions_;
  size_t lines_added_ = 0;
};

}  // namespace

bool is_model_file(const std::string& source) {
  return extension_of(source) == ".cfg" || extension_of(source) == ".onnx";
}

std::string to_text(const Workload& workload) {
  std::string text;
  for (const auto& [problem, count, name] : workload) text += line_of(to_text(problem), count, name) + '\n';
  return text;
}

Workload read_workload(const std::vector<std::string>& sources, const std::vector<std::string>& overrides,
                       const ModelOptions& models) {
  WorkloadReader reader(overrides, models);
  for (const std::string& source : sources) reader.read(source);
  return reader.finish();
}

}  // namespace tilesmith
