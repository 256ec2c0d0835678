#include "bench/heat.h"

#include <fmt/format.h>
#include <unistd.h>

#include <ctime>
#include <iostream>
#include <thread>

#include "runtime/memory.h"
#include "runtime/problem/text.h"

namespace tilesmith::bench {
namespace {

// A spinning thread's time shows only at the scheduler's ticks, so a nap must outlast one.
void wait_until_idle() {
  constexpr std::chrono::milliseconds nap(5);
  for (int naps = 0; naps < 100; ++naps) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(nap);
    if (std::clock() - before < CLOCKS_PER_SEC / 2000) return;
  }
}

// Threads that have slept take many calls to get cores of their own again, and to bring them up to speed.
void hand_over_cores(const std::function<void()>& call) {
  wait_until_idle();
  for (const Clock::time_point start = Clock::now(); seconds_since(start) < 0.03;) call();
}

// Peers keep their packed weights to themselves, so other data must push them out.
void sweep_caches() {
  static const Memory other = [] {
    Memory memory(std::max<int64_t>(3 * sysconf(_SC_LEVEL3_CACHE_SIZE), 64 << 20));
    std::fill_n(memory.data(), memory.size(), std::byte{1});
    return memory;
  }();
  const volatile std::byte* bytes = other.data();

  for (int64_t i = 0; i < other.size(); i += 64) static_cast<void>(std::byte{bytes[i]});
}

}  // namespace

RaceRules rules_for(const Key& key, int threads, Cache cache) {
  RaceRules rules{stopwatch_for(key)};
  if (threads > 1) rules.before_turn = hand_over_cores;
  if (cache == Cache::cold) rules.chill = [](size_t) { sweep_caches(); };
  return rules;
}

Heat::Heat(const Race& race, const Problem& problem)
    : timed_(problem),
      job_{timed_.placed.args(), timed_.operands.with_scalars(problem), timed_.operands, race.threads} {
  // Peers make no promise of accuracy, so theirs is checked at the loosest level.
  Problem loosest = problem;
  loosest.accuracy = std::max(problem.accuracy, Accuracy::fast);
  const Check theirs = make_test_case(loosest, TestInput::signed_values).make_check();
  const Check ours = timed_.operands.make_check();
  const auto enter = [&](const std::string& name, const Peer& peer) {
    const Check& check = race.peers.contains(name) ? theirs : ours;
    size_t way = 0;
    const Clock::time_point start = Clock::now();
    const std::vector<Contestant> contestants = peer(job_);
    if (name == our_name) setup_seconds_ = seconds_since(start);
    for (const Contestant& contestant : contestants) {
      timed_.placed.out.reset(timed_.operands.initial_out.bytes());
      contestant.prepare();
      contestant.run();
      contestant.collect();
      try {
        entries_.push_back({name, way, contestant.run, check(timed_.placed.out.fetch(), false)});
      } catch (const WrongResult& wrong) {
        const std::string message = fmt::format("{} on {}: {}", name, to_text(problem), wrong.what());
        if (!race.peers.contains(name)) throw WrongResult(message);
        std::cerr << "Left out " << message << '\n';
      }
      ++way;
    }
    // Else the fastest of the rest would pass for the fastest peer.
    if (way > 0 && entries_.back().name != name)
      throw WrongResult(fmt::format("every way of {} is wrong on {}", name, to_text(problem)));
  };
  enter(our_name, race.ours);
  if (entries_.empty()) throw std::runtime_error("that interface cannot run " + to_text(problem));
  for (const auto& [name, way] : race.also) enter(name, way);
  for (const auto& [name, peer] : race.peers) enter(name, peer);

  if (std::ranges::any_of(entries_, &Entry::way)) drop_slow_ways();
  if (race.at_peak) entries_.push_back({peak_name, 0, race.at_peak(job_), 0});
}

// A way that takes half as long again as its library's best, both warm and cold, is not worth the rounds.
void Heat::drop_slow_ways() {
  std::vector<Entry> kept;
  std::vector<bool> is_close(entries_.size());
  for (const Cache cache : {Cache::warm, Cache::cold}) {
    const std::vector<Samples> samples = time(2, cache);
    std::map<std::string, double> best;
    for (size_t i = 0; i < entries_.size(); ++i) {
      double& least = best.try_emplace(entries_[i].name, median(samples[i])).first->second;
      least = std::min(least, median(samples[i]));
    }
    for (size_t i = 0; i < entries_.size(); ++i) {
      if (std::ranges::min(samples[i]) <= 1.5 * best[entries_[i].name]) is_close[i] = true;
    }
  }
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (is_close[i]) kept.push_back(entries_[i]);
  }
  entries_ = std::move(kept);
}

std::vector<Samples> Heat::time(int rounds, Cache cache) const {
  std::vector<std::function<void()>> calls;
  calls.reserve(entries_.size());
  for (const Entry& entry : entries_) calls.push_back(entry.run);
  return race(calls, rounds, rules_for(job_.problem.key, job_.threads, cache));
}

}  // namespace tilesmith::bench
