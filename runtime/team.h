// The library's own threads.
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include <memory>
#include <vector>

#include "runtime/execute.h"

namespace tilesmith {

// Helpers for one calling thread at a time. They start with the first call that has work for them, and end with
// the team.
//
// The caller never waits for a helper to turn up: it takes back a task that has not been started. So a call is
// as fast as one thread where there is no CPU to spare.
class Team {
 public:
  // A polite thread gives way to any other, and soon sleeps. An eager one keeps its CPU, so that time that it
  // does not get shows a busy machine.
  enum class Manner : uint8_t { polite, eager };

  explicit Team(Manner manner = Manner::polite);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  [[nodiscard]] ThreadPool pool();

  // Starts helpers until there are `count`, or the system refuses.
  void hire(int count) noexcept;

  [[nodiscard]] std::vector<pthread_t> helpers() const;

  // How many times it has shared out tasks.
  [[nodiscard]] int64_t jobs() const { return jobs_; }

 private:
  class Helper;

  void run(int count, void (*task)(void*, int), void* closure);
  void forget_helpers_of_parent();

  Manner manner_;
  std::vector<std::unique_ptr<Helper>> helpers_;
  pid_t process_ = 0;  // That has the helpers.
  int64_t jobs_ = 0;
};

}  // namespace tilesmith
