#include "tuner/import/onnx.h"

#include <nlohmann/json.hpp>

#include "runtime/error.h"
#include "runtime/problem/line.h"
#include "runtime/problem/problem.h"
#include "tuner/import/spans.h"
#include "tuner/import/text_file.h"
#include "tuner/system/installation.h"
#include "tuner/system/process.h"

namespace tilesmith {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelLayer, name, problem, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelRace, model, inputs, stock_seconds, seconds, speedup, difference)

namespace {

nlohmann::json run_model(const fs::path& file, const OnnxInputs& inputs, const fs::path& library,
                         nlohmann::json request) {
  request.update({{"model", fs::absolute(file)},
                  {"dimensions", inputs.dimensions},
                  {"inputs", inputs.arrays},
                  {"library", library}});
  const TemporaryFolder folder;
  const fs::path answer_file = folder.path() / "answer";
  run_tool({Installation().onnx_runner(), request.dump(), answer_file});
  auto answer = nlohmann::json::parse(read_file(answer_file));
  if (answer.contains("error")) reject("{}: {}", file.string(), answer["error"].get<std::string>());
  return answer;
}

}  // namespace

OnnxInputs::OnnxInputs(const std::vector<std::string>& settings, std::string arrays)
    : arrays(std::move(arrays)) {
  for (const std::string& setting : settings) {
    at("--dim", [&] {
      const size_t equals = setting.rfind('=');  // A name may hold one too.
      if (equals == std::string::npos) reject("expected NAME=VALUE, found {:?}", setting);
      const std::string name = setting.substr(0, equals);
      const std::string value = setting.substr(equals + 1);
      const size_t dots = value.find("..");
      const int64_t least = parse_integer(name, value.substr(0, dots), 0, max_size);
      const int64_t most =
          dots == std::string::npos ? least : parse_integer(name, value.substr(dots + 2), 0, max_size);
      if (least > most) reject("the range {} runs backwards", setting);
      if (!dimensions.try_emplace(name, least, most).second) reject("{} is given twice", name);
    });
  }
}

void OnnxInputs::check_names(const std::set<std::string>& symbols) const {
  for (const auto& [name, ends] : dimensions) {
    if (!symbols.contains(name))
      reject("--dim: no model has the symbolic size {:?}; a fixed size needs no --dim", name);
  }
}

bool is_onnx_file(const std::string& source) {
  return lower_case(fs::path(source).extension().string()) == ".onnx";
}

Model read_onnx(const fs::path& file, const OnnxInputs& inputs, const fs::path& library) {
  const nlohmann::json answer = run_model(file, inputs, library, nlohmann::json::object());
  const std::vector<std::vector<ModelLayer>> runs = answer["runs"];
  return {runs.size() == 1 ? runs[0] : spanning_layers(runs[0], runs[1]), answer["notes"], answer["symbols"]};
}

std::vector<ModelRace> race_onnx(const std::vector<std::string>& files, const OnnxInputs& inputs,
                                 const fs::path& library, int threads, const std::string& accuracy) {
  std::vector<ModelRace> races;
  std::set<std::string> symbols;
  for (const std::string& file : files) {
    const nlohmann::json answer =
        run_model(file, inputs, library, {{"race", {{"threads", threads}, {"accuracy", accuracy}}}});
    std::ranges::copy(answer["races"].get<std::vector<ModelRace>>(), std::back_inserter(races));
    symbols.merge(answer["symbols"].get<std::set<std::string>>());
  }
  inputs.check_names(symbols);
  return races;
}

}  // namespace tilesmith
