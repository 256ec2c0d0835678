// ONNX's own library reads these files, in onnx_reader/.
#include <nlohmann/json.hpp>

#include "runtime/error.h"
#include "tuner/import/model.h"
#include "tuner/system/installation.h"
#include "tuner/system/process.h"

namespace tilesmith {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelLayer, name, problem, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Model, layers, left_out, symbols)

Model read_onnx(const fs::path& file, const Dimensions& dimensions) {
  const TemporaryFolder folder;
  const fs::path answer_file = folder.path() / "answer";
  run_tool({Installation().onnx_reader(), fs::absolute(file), nlohmann::json(dimensions).dump(), answer_file});
  const auto answer = nlohmann::json::parse(read_file(answer_file));
  if (answer.contains("error")) reject("{}: {}", file.string(), answer["error"].get<std::string>());
  return answer.get<Model>();
}

}  // namespace tilesmith
