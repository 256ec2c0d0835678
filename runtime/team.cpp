#include "runtime/team.h"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <thread>
#include <utility>

#include "runtime/host_openmp.h"

namespace tilesmith {

namespace {

using Clock = std::chrono::steady_clock;

// A thread that has slept often wakes on its caller's CPU, and takes several of the scheduler's ticks to leave.
constexpr std::chrono::milliseconds wakefulness(10);

// To yield to a thread that spins, as OpenMP's do, costs a whole time slice. A sleeper gets its CPU back
// sooner.
constexpr std::chrono::microseconds long_wait(200);
constexpr std::chrono::milliseconds crowded_spell(100);

// For about a microsecond, unless `is_over` sooner.
bool spin(const auto& is_over) {
  for (int turn = 0; turn < 32; ++turn) {
    if (is_over()) return true;
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
  return false;
}

// While it lives, new threads start with signals blocked, and so take none of the application's. A fault must
// still reach its handler.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) sigdelset(&all, fault);
    pthread_sigmask(SIG_BLOCK, &all, &usual_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &usual_, nullptr); }

 private:
  sigset_t usual_{};
};

}  // namespace

class alignas(64) Team::Helper {
 public:
  Helper(int index, Manner manner) : index_(index), manner_(manner) {
    sem_init(&alarm_, 0, 0);
    const SignalsBlocked blocked;
    thread_ = std::thread([this] { serve(); });
  }
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper() {
    tell(State::dismissed);
    thread_.join();
    sem_destroy(&alarm_);
  }

  [[nodiscard]] pthread_t thread() { return thread_.native_handle(); }

  void offer(void (*task)(void*, int), void* closure) {
    task_ = task;
    closure_ = closure;
    tell(State::offered);
  }

  // Waits for the task, or runs it if the helper has not begun.
  void finish() {
    if (change(State::offered, State::idle)) task_(closure_, index_);
    while (!spin([&] { return state_ != State::working; })) give_way();
  }

 private:
  enum class State : uint8_t { idle, asleep, offered, working, dismissed };

  bool change(State from, State to) { return state_.compare_exchange_strong(from, to); }

  void tell(State state) {
    if (state_.exchange(state) == State::asleep) sem_post(&alarm_);
  }

  void give_way() const {
    if (manner_ == Manner::polite) std::this_thread::yield();
  }

  // Gives way once, unless its CPU is known to be crowded.
  bool should_sleep(Clock::time_point bedtime) {
    const Clock::time_point start = Clock::now();
    if (start < crowded_until_) return true;
    give_way();
    if (Clock::now() - start > long_wait) crowded_until_ = start + crowded_spell;
    return start > bedtime;
  }

  void await_order() {
    const Clock::time_point bedtime = Clock::now() + wakefulness;
    while (!spin([&] { return state_ != State::idle; })) {
      if (manner_ == Manner::polite && should_sleep(bedtime) && change(State::idle, State::asleep)) {
        while (sem_wait(&alarm_) != 0) {
        }
        return;
      }
    }
  }

  void serve() {
    for (; state_ != State::dismissed; await_order()) {
      if (!change(State::offered, State::working)) continue;
      task_(closure_, index_);
      state_ = State::idle;
    }
  }

  std::atomic<State> state_ = State::idle;
  void (*task_)(void*, int) = nullptr;
  void* closure_ = nullptr;
  int index_;
  Manner manner_;
  sem_t alarm_{};
  Clock::time_point crowded_until_;
  std::thread thread_;
};

Team::Team(Manner manner) : manner_(manner) {}

Team::~Team() { forget_helpers_of_parent(); }

ThreadPool Team::pool() {
  return {[](void* team, int count, void (*task)(void*, int), void* closure) {
            static_cast<Team*>(team)->run(count, task, closure);
          },
          this};
}

// The child of a fork has no threads to dismiss.
void Team::forget_helpers_of_parent() {
  if (const pid_t process = getpid(); std::exchange(process_, process) == process) return;
  for (std::unique_ptr<Helper>& helper : helpers_) std::ignore = helper.release();
  helpers_.clear();
}

void Team::hire(int count) noexcept try {
  forget_helpers_of_parent();
  if (std::ssize(helpers_) >= count) return;
  const std::optional<cpu_set_t> places = host_openmp::places();
  helpers_.reserve(count);
  while (std::ssize(helpers_) < count) {
    Helper& helper = *helpers_.emplace_back(std::make_unique<Helper>(helpers_.size() + 1, manner_));
    if (places) pthread_setaffinity_np(helper.thread(), sizeof *places, &*places);
  }
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the caller does the rest of the work.
}

std::vector<pthread_t> Team::helpers() const {
  std::vector<pthread_t> threads;
  threads.reserve(helpers_.size());
  for (const std::unique_ptr<Helper>& helper : helpers_) threads.push_back(helper->thread());
  return threads;
}

void Team::run(int count, void (*task)(void*, int), void* closure) {
  ++jobs_;
  const int wanted = host_openmp::is_in_parallel_region() ? 0 : count - 1;
  hire(wanted);
  const int helping = std::min(wanted, static_cast<int>(helpers_.size()));
  for (int i = 0; i < helping; ++i) helpers_[i]->offer(task, closure);
  task(closure, 0);
  for (int i = helping + 1; i < count; ++i) task(closure, i);
  for (int i = 0; i < helping; ++i) helpers_[i]->finish();
}

}  // namespace tilesmith
