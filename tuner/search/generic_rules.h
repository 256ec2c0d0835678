// What winners teach about the generic kernels.
#pragma once

#include <ostream>

#include "tuner/database/records.h"
#include "tuner/library/compiler.h"

namespace tilesmith {

// The file of generic rules for the winners' instruction set. A rule takes the knob values on which most of its
// problems' winners agree, if that kernel is right and faster on those problems.
std::string improved_rules(const std::vector<Winner>& winners, const Compiler& compiler, std::ostream& log);

}  // namespace tilesmith
