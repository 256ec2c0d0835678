// What the tuner and its measuring worker say to each other, as one line of JSON each way.
#pragma once

#include <nlohmann/json.hpp>

#include "tuner/measure/loadable.h"

namespace tilesmith {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Loadable, path, symbol, is_ordinary)

// {"prepare": true}                        -> {}                     computes the references
// {"verify": Loadable}                     -> {"error": number}
// {"sweep": Loadable}                      -> {}                     checks more sizes of a range
// {"roofline": Loadable, "isa": name, "rounds": count} -> {"samples": [Samples...]}
// {"race": [Loadable...], "rounds": count} -> {"samples": [Samples...]}
// The last two also say whether the machine was "busy", and then may have no samples.
// Any of them may be answered by {"failure": status, "message": text}.

}  // namespace tilesmith
