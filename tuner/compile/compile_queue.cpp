#include "tuner/compile/compile_queue.h"

namespace tilesmith {

std::optional<Entrant> CompileQueue::next(Deadline deadline) {
  std::vector<Process*> workers;
  for (Job& job : jobs_) workers.push_back(&job.worker);
  while (!jobs_.empty() && Clock::now() < deadline) {
    Process::listen_to(workers);
    const auto over = std::ranges::find_if(jobs_, [](const Job& job) {
      return job.worker.has_ended() || seconds_since(job.start) > compile_seconds;
    });
    if (over == jobs_.end()) continue;
    latest_seconds_ = seconds_since(over->start);
    const KernelSpec kernel = over->kernel;
    const Exit exit = over->worker.wait(Clock::now());
    jobs_.erase(over);
    return compiler_.enter(kernel, [&] { Compiler::finish(kernel, compiler_.object_file(kernel), exit); });
  }
  return std::nullopt;
}

void CompileQueue::quietly(const std::function<void()>& work) {
  for (const Job& job : jobs_) job.worker.pause();
  const auto resume = [this, start = Clock::now()] {
    for (Job& job : jobs_) {
      job.start += Clock::now() - start;
      job.worker.resume();
    }
  };
  try {
    work();
  } catch (...) {
    resume();
    throw;
  }
  resume();
}

}  // namespace tilesmith
