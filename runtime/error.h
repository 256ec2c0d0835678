#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>

#include "runtime/include/tilesmith.h"

namespace tilesmith {

// A request that cannot be served as it stands. The C API returns its status; the tuner exits with 2.
class Error : public std::runtime_error {
 public:
  Error(ts_status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] ts_status status() const { return status_; }

 private:
  ts_status status_;
};

template <typename... Args>
[[noreturn]] void reject(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(TS_INVALID_ARGUMENT, fmt::format(message, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void unsupported(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(TS_UNSUPPORTED, fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace tilesmith
