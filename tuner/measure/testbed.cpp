#include "tuner/measure/testbed.h"

#include <algorithm>

#include "tuner/measure/roofline.h"
#include "tuner/system/shared_library.h"

namespace tilesmith {

Kernel load_kernel(const Loadable& kernel) {
  const auto function = [&](const char* suffix) {
    return load_function<KernelFunction>(kernel.path, (kernel.symbol + suffix).c_str());
  };
  return {function("_sizes"), function("_pack"), function("_run")};
}

Verifier& Testbed::verifier() {
  if (!verifier_) verifier_.emplace(problem_);
  return *verifier_;
}

double Testbed::verify(const Loadable& kernel) {
  return verifier().verify(load_kernel(kernel), kernel.is_ordinary, threads_);
}

const Testbed::Contestant& Testbed::enter(const Loadable& loadable) {
  if (const auto known = contestants_.find(loadable.path); known != contestants_.end()) return known->second;
  const Kernel kernel = load_kernel(loadable);
  const KernelSizes sizes = sizes_of(kernel, problem_.key, threads_);
  Contestant contestant{kernel, sizes, Memory(sizes.packed_bytes, Memory::for_weights)};
  pack_weights(kernel, problem_.key, timed_->operands.weights.data(), contestant.packed.data());
  if (is_on_gpu(problem_.key)) {
    contestant.packed_on_gpu = cuda::allocate(sizes.packed_bytes);
    cuda::upload(contestant.packed_on_gpu.get(), contestant.packed.data(), sizes.packed_bytes);
  } else if (const int64_t bytes = workspace_bytes(sizes, threads_); bytes > workspace_.size()) {
    workspace_ = Memory(bytes);
  }
  return contestants_[loadable.path] = std::move(contestant);
}

std::vector<std::function<void()>> Testbed::calls_of(const std::vector<Loadable>& kernels, ThreadPool pool) {
  if (!timed_) timed_.emplace(problem_);
  std::erase_if(contestants_,
                [&](const auto& old) { return std::ranges::count(kernels, old.first, &Loadable::path) == 0; });

  std::vector<std::function<void()>> calls;
  for (const Loadable& loadable : kernels) {
    const Contestant& contestant = enter(loadable);
    KernelCall call = timed_->placed.call(problem_.key, threads_);
    if (is_on_gpu(problem_.key)) {
      call.operands[Operand::weights] = contestant.packed_on_gpu.get();
      calls.emplace_back(
          [this, &contestant, call] { gpu_.run(contestant.kernel, call, contestant.sizes, nullptr); });
      calls.back()();  // The first call loads modules, which is no part of its time.
    } else {
      call.operands[Operand::weights] = contestant.packed.data();
      calls.emplace_back([this, &contestant, call, pool] {
        run_kernel(contestant.kernel, call, contestant.sizes, workspace_.data(), pool);
      });
    }
  }
  return calls;
}

RaceRules Testbed::rules_for(const std::vector<Loadable>& kernels, TimedTeam& team) {
  RaceRules rules{stopwatch_for(problem_.key, team.stopwatch())};
  if (cache_ == Cache::cold) {
    rules.chill = [this, &kernels](size_t i) {
      if (i >= kernels.size()) return;
      const Memory& packed = enter(kernels[i]).packed;
      flush_from_caches({packed.data(), static_cast<size_t>(packed.size())});
    };
  }
  return rules;
}

std::vector<Samples> Testbed::race(const std::vector<Loadable>& kernels, int rounds, TimedTeam& team,
                                   double sample_seconds) {
  RaceRules rules = rules_for(kernels, team);
  rules.sample_seconds = sample_seconds;
  return tilesmith::race(calls_of(kernels, team.pool()), rounds, rules);
}

std::vector<Samples> Testbed::race_roofline(const Loadable& kernel, Isa isa, int rounds, TimedTeam& team) {
  const std::vector kernels{kernel};
  const std::array probes{arithmetic_probe(problem_.key, isa, threads_, team.pool()),
                          memory_probe(problem_.key, isa, threads_, team.pool())};
  std::vector<Samples> samples = tilesmith::race(
      {calls_of(kernels, team.pool())[0], probes[0].run, probes[1].run}, rounds, rules_for(kernels, team));
  for (size_t i = 0; i < probes.size(); ++i) {
    for (double& seconds : samples[i + 1]) seconds /= probes[i].problems;
  }
  return samples;
}

}  // namespace tilesmith
