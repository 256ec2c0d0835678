#include "runtime/log/profile.h"

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <ranges>

#include "runtime/problem/text.h"

namespace tilesmith {

struct Profile {
  struct Entry {
    Problem problem;
    int64_t calls = 0;
    bool is_tuned = true;
  };

  std::unique_ptr<Sink> sink;
  std::map<std::pair<Key, Accuracy>, Entry> entries;
};

namespace {

// Never destroyed, since threads and static destructors may call while the process exits.
struct Profiles {
  std::mutex mutex;
  std::map<std::pair<uint64_t, uint64_t>, Profile> by_file;
  bool is_exiting = false;
};
Profiles& profiles();

// The problems with the most arithmetic come first.
void write_out(Profile& profile) {
  std::multimap<double, std::string, std::greater<>> lines;
  for (const auto& [problem, calls, is_tuned] : profile.entries | std::views::values) {
    lines.emplace(flops_of(problem.key) * static_cast<double>(calls),
                  fmt::format("{} count={}  # {}\n", to_text(problem), calls, is_tuned ? "tuned" : "untuned"));
  }
  profile.entries.clear();
  // The comment also ends a last line that someone left open.
  if (!lines.empty())
    profile.sink->write(fmt::format("# Process {}\n{}", getpid(), fmt::join(lines | std::views::values, "")));
}

void write_all() noexcept try {
  const std::scoped_lock lock(profiles().mutex);
  profiles().is_exiting = true;
  for (auto& [file, profile] : profiles().by_file) write_out(profile);
} catch (const std::exception& error) {
  std::fprintf(stderr, "tilesmith: cannot write the profile: %s\n", error.what());
}

// A child counts only its own calls.
void start_anew() {
  for (auto& [file, profile] : profiles().by_file) profile.entries.clear();
  profiles().mutex.unlock();
}

Profiles& profiles() {
  static Profiles* const all = [] {
    auto* made = new Profiles;
    std::atexit(write_all);
    pthread_atfork([] { profiles().mutex.lock(); }, [] { profiles().mutex.unlock(); }, start_anew);
    return made;
  }();
  return *all;
}

}  // namespace

Profile& profile_for(std::unique_ptr<Sink> sink) {
  const std::scoped_lock lock(profiles().mutex);
  Profile& profile = profiles().by_file[sink->identity()];
  if (!profile.sink) profile.sink = std::move(sink);
  return profile;
}

void count_calls(Profile& profile, const Problem& problem, int64_t calls, const char* kernel) {
  const std::scoped_lock lock(profiles().mutex);
  Profile::Entry& entry = profile.entries.try_emplace({problem.key, problem.accuracy}, problem).first->second;
  entry.calls += calls;
  entry.is_tuned &= std::string_view(kernel).starts_with("tuned");
  if (profiles().is_exiting) write_out(profile);
}

}  // namespace tilesmith
