#include "tuner/database/records.h"

#include <fmt/chrono.h>

#include <random>

namespace tilesmith {

Run new_run() {
  std::random_device random;
  const auto now = std::chrono::system_clock::now();
  const auto milliseconds =
      std::chrono::duration_cast<std::chrono::milliseconds>(now.time_since_epoch()).count() % 1000;
  return {fmt::format("{:08x}{:08x}{:08x}", random(), random(), random()),
          fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(now)), milliseconds),
          TILESMITH_VERSION};
}

}  // namespace tilesmith
