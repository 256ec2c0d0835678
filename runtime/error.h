#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>

#include "runtime/include/tilesmith.hpp"

namespace tilesmith {

// A request that cannot be served as it stands. The C API returns its status; the tuner exits with 2.
using ts::Error;

template <typename... Args>
[[noreturn]] void reject(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(TS_INVALID_ARGUMENT, fmt::format(message, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void unsupported(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(TS_UNSUPPORTED, fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace tilesmith
