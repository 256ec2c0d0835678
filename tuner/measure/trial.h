// What comes of trying a schedule on a problem.
#pragma once

#include "generators/cost/knobs.h"
#include "tuner/measure/cache.h"

namespace tilesmith {

struct Measurement {
  double seconds = 0;
  double ratio = 1;  // Its time over the generic kernel's, in the same race.
  double spread = 0;
  Cache cache = Cache::warm;
};

// What bounds a problem's time on a target.
struct Roofline {
  double arithmetic_ratio = 0;  // The time of its operations at the peak, over the generic kernel's.
  double memory_ratio = 0;      // The same for only reading as many bytes as its operands take.
  double flops_per_second = 0;
  double bytes_per_second = 0;
};

// The status of a trial that lost too clearly to be worth verifying.
inline constexpr const char* abandoned = "abandoned";

struct Trial {
  Schedule schedule;
  bool is_generic = false;
  int64_t generators_version = 0;  // Of the build that compiled it. Zero if that is not known.
  std::string halide_version;
  std::string code_hash;  // Of what the generator wrote. Once it is recorded, its id holds that instead.
  std::string id;         // A schedule file has only the first digits.
  std::string status = "ok";
  std::string message;
  std::optional<double> error;

  [[nodiscard]] bool has_failed() const { return status != "ok" && status != abandoned; }
};

struct MeasuredTrial {
  Trial trial;
  std::optional<Measurement> measurement;
};

}  // namespace tilesmith
