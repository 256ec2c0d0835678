// A network's layers, as its file gives them.
#pragma once

#include <map>
#include <set>

#include "tuner/system/files.h"

namespace tilesmith {

struct ModelLayer {
  std::string name;
  std::string problem;
  int64_t count = 1;
};

struct Model {
  std::vector<ModelLayer> layers;
  std::vector<std::string> left_out;  // Each says what, and why.
  std::set<std::string> symbols;      // Its symbolic sizes.
};

// The values of symbolic sizes.
using Dimensions = std::map<std::string, int64_t>;

Model read_darknet_cfg(const fs::path& file);
Model read_onnx(const fs::path& file, const Dimensions& dimensions);

}  // namespace tilesmith
