#include "tuner/measure/testbed.h"

#include <dlfcn.h>

#include <algorithm>

namespace tilesmith {
namespace {

Kernel load(const Loadable& kernel) {
  void* library = dlopen(kernel.path.c_str(), RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  const auto function = [&](const char* suffix) {
    void* address = dlsym(library, (kernel.symbol + suffix).c_str());
    if (address == nullptr) throw std::runtime_error(dlerror());
    return reinterpret_cast<KernelFunction*>(address);
  };
  return {function("_sizes"), function("_pack"), function("_run")};
}

}  // namespace

const Verifier& Testbed::verifier() {
  if (!verifier_) verifier_.emplace(problem_);
  return *verifier_;
}

double Testbed::verify(const Loadable& kernel) {
  return verifier().verify(load(kernel), kernel.is_ordinary, threads_);
}

std::vector<Samples> Testbed::race(const std::vector<Loadable>& kernels, int rounds) {
  if (!timed_) timed_ = make_test_case(problem_, Draw::signed_values);
  const TestCase& test = *timed_;
  std::erase_if(contestants_,
                [&](const auto& old) { return std::ranges::count(kernels, old.first, &Loadable::path) == 0; });

  std::vector<std::function<void()>> calls;
  for (const Loadable& loadable : kernels) {
    if (!contestants_.contains(loadable.path)) {
      const Kernel kernel = load(loadable);
      const KernelSizes sizes = sizes_of(kernel, problem_.key, threads_);
      Memory packed(sizes.packed_bytes);
      pack_weights(kernel, problem_.key, test.weights.data(), packed.data());
      if (const int64_t bytes = workspace_bytes(sizes, threads_); bytes > workspace_.size())
        workspace_ = Memory(bytes);
      contestants_[loadable.path] = {kernel, sizes, std::move(packed)};
    }
    const Contestant& contestant = contestants_[loadable.path];
    const KernelCall call{.x = test.x.data(),
                          .y = test.y.data(),
                          .out = test.initial_out.data(),
                          .weights = contestant.packed.data(),
                          .bias = test.bias.data(),
                          .key = &problem_.key,
                          .alpha = test.alpha,
                          .beta = test.beta,
                          .threads = threads_};
    calls.emplace_back([this, &contestant, call] {
      run_kernel(contestant.kernel, call, contestant.sizes, workspace_.data());
    });
  }
  return tilesmith::race(calls, rounds);
}

}  // namespace tilesmith
