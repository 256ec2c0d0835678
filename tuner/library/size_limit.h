#pragma once

#include "tuner/library/library.h"

namespace tilesmith {

// The selected `winners`, less those that save the least time, so that libtilesmith.so takes at most
// `most_bytes`. Throws if it cannot.
std::vector<Winner> winners_within(int64_t most_bytes, const Selection& selection, std::vector<Winner> winners,
                                   const Compiler& compiler, std::ostream& log);

}  // namespace tilesmith
