#include "tuner/measure/timed_team.h"

#include <sys/resource.h>

#include <algorithm>

#include "runtime/cpu.h"

namespace tilesmith {

namespace {

// Interrupts alone may take this much of a thread's time.
constexpr double harmless_share = 0.08;
constexpr double harmless_seconds = 5e-6;

constexpr double busy_share = 0.25;

double seconds_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

rusage usage_of(int who) {
  rusage usage{};
  getrusage(who, &usage);
  return usage;
}

cpu_set_t affinity() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  return allowed;
}

// A new thread often starts on its creator's CPU, and takes many calls to leave.
void pin(const std::vector<pthread_t>& threads, const cpu_set_t& allowed) {
  auto thread = threads.begin();
  for (int cpu = 0; thread != threads.end(); ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    cpu_set_t own{};
    CPU_SET(cpu, &own);
    pthread_setaffinity_np(*thread++, sizeof own, &own);
  }
}

}  // namespace

TimedTeam::TimedTeam(int threads)
    : allowed_(affinity()),
      has_cpu_for_each_(threads <= allowed_cpus()),
      team_(has_cpu_for_each_ ? Team::Manner::eager : Team::Manner::polite) {
  team_.hire(threads - 1);
  std::vector<pthread_t> all = team_.helpers();
  if (std::ssize(all) < threads - 1) throw std::runtime_error("the system refuses to start that many threads");
  all.insert(all.begin(), pthread_self());
  for (const pthread_t thread : all) pthread_getcpuclockid(thread, &clocks_.emplace_back());
  // Fewer threads than CPUs stay free, so that several tuners do not crowd the same ones.
  if (threads == CPU_COUNT(&allowed_)) pin(all, allowed_);
}

TimedTeam::~TimedTeam() { sched_setaffinity(0, sizeof allowed_, &allowed_); }

Stopwatch TimedTeam::stopwatch() {
  return [this](const std::function<void()>& work) { return time(work); };
}

bool TimedTeam::has_seen_busy_machine() const { return lost_seconds_ > busy_share * all_seconds_; }

std::optional<double> TimedTeam::time(const std::function<void()>& work) {
  const int64_t jobs = team_.jobs();
  const int64_t sleeps = usage_of(RUSAGE_THREAD).ru_nvcsw;
  std::vector<double> ran(clocks_.size());
  // The caller's clock is read nearest to the work.
  std::ranges::transform(clocks_.rbegin(), clocks_.rend(), ran.rbegin(), seconds_on);
  const double seconds = wall_seconds(work);
  std::ranges::transform(clocks_, ran, ran.begin(),
                         [](clockid_t clock, double before) { return seconds_on(clock) - before; });

  const bool is_parallel = team_.jobs() != jobs;
  const double lost = seconds - (is_parallel ? std::ranges::min(ran) : ran[0]);
  all_seconds_ += seconds;
  if (lost <= harmless_share * seconds + harmless_seconds || (is_parallel && !has_cpu_for_each_))
    return seconds;
  // The work itself may have slept. And a sandbox that counts no preemptions has only coarse CPU clocks.
  if (usage_of(RUSAGE_THREAD).ru_nvcsw != sleeps || usage_of(RUSAGE_SELF).ru_nivcsw == 0) return seconds;
  lost_seconds_ += lost;
  return is_parallel ? std::nullopt : std::optional(ran[0]);
}

}  // namespace tilesmith
