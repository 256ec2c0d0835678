#pragma once

#include <map>
#include <optional>

#include "runtime/execute.h"
#include "runtime/memory.h"
#include "tuner/measure/cache.h"
#include "tuner/measure/loadable.h"
#include "tuner/measure/timed_team.h"
#include "tuner/verify/verifier.h"

namespace tilesmith {

Kernel load_kernel(const Loadable& kernel);

// Verifies and times kernels for one problem, in this process.
class Testbed {
 public:
  Testbed(const Problem& problem, int threads, Cache cache)
      : problem_(problem), threads_(threads), cache_(cache) {}

  Verifier& verifier();
  double verify(const Loadable& kernel);
  std::vector<Samples> race(const std::vector<Loadable>& kernels, int rounds, TimedTeam& team,
                            double sample_seconds = usual_sample_seconds);
  // Its samples, then those of the problem's arithmetic at the peak, and of only reading as many bytes.
  std::vector<Samples> race_roofline(const Loadable& kernel, Isa isa, int rounds, TimedTeam& team);

 private:
  struct Contestant {
    Kernel kernel;
    KernelSizes sizes;
    Memory packed;
    cuda::Owned packed_on_gpu;
  };

  const Contestant& enter(const Loadable& loadable);
  std::vector<std::function<void()>> calls_of(const std::vector<Loadable>& kernels, ThreadPool pool);
  [[nodiscard]] RaceRules rules_for(const std::vector<Loadable>& kernels, TimedTeam& team);

  Problem problem_;
  int threads_;
  Cache cache_;
  std::optional<Verifier> verifier_;
  std::optional<TimedCase> timed_;
  std::map<std::string, Contestant> contestants_;  // Those of the last race, since the generic kernel returns.
  Memory workspace_;
  cuda::Gpu gpu_;
};

}  // namespace tilesmith
