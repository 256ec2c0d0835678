#pragma once

#include <string>

namespace tilesmith {

// A kernel's object file, linked so that the measuring worker can load it.
struct Loadable {
  std::string path;
  std::string symbol;
  bool is_ordinary = true;  // It claims to compute ordinary sums.
};

}  // namespace tilesmith
