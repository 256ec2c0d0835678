#pragma once

#include <ostream>

#include "tuner/compile/compiler.h"

namespace tilesmith {

struct Recording {
  std::vector<std::string> command;
  fs::path output;
  bool takes_darknet = false;
};

// Runs the command under the drop-ins, and writes its calls as a workload. Gives its status, as waitpid() does.
int record(const Recording& recording, const Compiler& compiler, std::ostream& log);

}  // namespace tilesmith
