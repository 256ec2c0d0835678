// Runs an ONNX model under ONNX Runtime and a library's provider, through onnx_runner/.
#pragma once

#include <map>

#include "tuner/import/model.h"

namespace tilesmith {

struct OnnxInputs {
  // Each setting is NAME=VALUE or NAME=LEAST..MOST.
  OnnxInputs(const std::vector<std::string>& settings, std::string arrays);

  // Throws unless each size is one of these.
  void check_names(const std::set<std::string>& symbols) const;

  std::map<std::string, std::pair<int64_t, int64_t>> dimensions;
  std::string arrays;  // An .npz file, if there is one.
};

bool is_onnx_file(const std::string& source);

// The layers are those that the provider ran.
Model read_onnx(const fs::path& file, const OnnxInputs& inputs, const fs::path& library);

// At one size of the inputs.
struct ModelRace {
  std::string model, inputs;
  double stock_seconds = 0, seconds = 0, speedup = 0;
  std::string difference;
};

std::vector<ModelRace> race_onnx(const std::vector<std::string>& files, const OnnxInputs& inputs,
                                 const fs::path& library, int threads, const std::string& accuracy);

}  // namespace tilesmith
