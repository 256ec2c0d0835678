#pragma once

#include <list>

#include "tuner/compile/compiler.h"

namespace tilesmith {

// Compiles kernels in the background, and stands still while others are timed. So no core waits for another's
// kernel.
class CompileQueue {
 public:
  explicit CompileQueue(const Compiler& compiler) : compiler_(compiler) {}

  [[nodiscard]] size_t size() const { return jobs_.size(); }
  // How long the latest kernel took, without its pauses.
  [[nodiscard]] double latest_seconds() const { return latest_seconds_; }

  void start(const KernelSpec& kernel) { jobs_.emplace_back(compiler_, kernel); }
  // The first to be ready. Nothing if none is by the deadline.
  std::optional<Entrant> next(Deadline deadline);
  void quietly(const std::function<void()>& work);
  void clear() { jobs_.clear(); }

 private:
  struct Job {
    Job(const Compiler& compiler, const KernelSpec& own)
        : kernel(own), worker(compiler.start(own, compiler.object_file(own))) {}

    KernelSpec kernel;
    Process worker;
    Clock::time_point start = Clock::now();  // Each pause moves it on.
  };

  const Compiler& compiler_;
  std::list<Job> jobs_;
  double latest_seconds_ = 0;
};

}  // namespace tilesmith
