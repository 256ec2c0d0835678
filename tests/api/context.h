#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "runtime/include/tilesmith.hpp"

namespace tilesmith {

using testing::HasSubstr;

using ts::Context;
using ts::Plan;

}  // namespace tilesmith
