// A network's layers, as its file gives them.
#pragma once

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
  std::vector<std::string> notes;  // What is left out, and why.
  std::set<std::string> symbols;   // What its inputs' axes may be called.
};

Model read_darknet_cfg(const fs::path& file);

}  // namespace tilesmith
