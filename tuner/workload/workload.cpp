#include "tuner/workload/workload.h"

#include <algorithm>
#include <map>
#include <set>

#include "runtime/error.h"
#include "runtime/problem/text.h"
#include "tuner/import/onnx.h"
#include "tuner/import/text_file.h"

namespace tilesmith {
namespace {

constexpr int64_t max_count = 1'000'000'000'000;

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
      : models_(models), inputs_(models.dimensions, models.inputs), overrides_(parse_overrides(overrides)) {}

  void read(const std::string& source) {
    std::error_code ignored;
    if (source.find('=') != std::string::npos && !fs::exists(source, ignored)) {
      at(fmt::format("'{}'", source), [&] { add(source); });
      return;
    }
    const size_t before = lines_added_;
    if (is_onnx_file(source) && !models_.generic_library) reject("{}: `tilesmith import` it first", source);
    if (is_model_file(source)) {
      add(source, is_onnx_file(source) ? read_onnx(source, inputs_, models_.generic_library())
                                       : read_darknet_cfg(source));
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
    inputs_.check_names(symbols_);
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
          models_.note(fmt::format("Left out {:?}: {}", name, error.what()));
        }
      });
    }
    std::ranges::for_each(model.notes, models_.note);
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

  const ModelOptions& models_;
  OnnxInputs inputs_;
  std::set<std::string> symbols_;
  Line overrides_;
  std::set<std::string> overridden_;
  Workload workload_;
  std::map<Identity, size_t> positions_;
  size_t lines_added_ = 0;
};

}  // namespace

Line parse_overrides(const std::vector<std::string>& overrides) {
  Line line;
  at("--set", [&] { line = parse_line(fmt::format("set {}", fmt::join(overrides, "\n"))); });
  return line;
}

bool is_model_file(const std::string& source) {
  return lower_case(fs::path(source).extension().string()) == ".cfg" || is_onnx_file(source);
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
