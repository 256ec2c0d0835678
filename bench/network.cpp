#include <fmt/format.h>

#include <iostream>
#include <list>

#include "bench/heat.h"
#include "tuner/system/table.h"

namespace tilesmith::bench {

void race_network(const Race& race, const Workload& workload) {
  // A network passes its images from layer to layer, so they stay in cache. Here all layers share two buffers.
  int64_t largest = 0;
  for (const WorkloadEntry& entry : workload) {
    const auto sizes = operand_bytes(entry.problem.key);
    if (is_on_gpu(entry.problem.key)) throw std::runtime_error("--network times the CPU only");
    largest = std::max({largest, sizes[Operand::x], sizes[Operand::out]});
  }
  const GuardedBuffer in = GuardedBuffer::after_guard(largest);
  const GuardedBuffer out = GuardedBuffer::clear_of_guards(largest);
  std::ranges::fill(in.values(), 1);
  std::ranges::fill(out.values(), 0);

  std::list<Heat> heats;
  std::list<Job> jobs;
  std::map<std::string, std::vector<std::function<void()>>> passes;
  for (const auto& [problem, count, label] : workload) {
    const Heat& heat = heats.emplace_back(race, problem);
    const std::vector<Samples> samples = heat.time(5, cache_for(problem.key, Cache::cold));
    std::map<std::string, std::map<double, size_t>> ways_by_time;
    for (size_t i = 0; i < samples.size(); ++i)
      ways_by_time[heat.entries()[i].name][median(samples[i])] = heat.entries()[i].way;
    Job& job = jobs.emplace_back(heat.job());
    job.x = in.data();
    job.out = out.data();
    for (const auto& [name, ways] : ways_by_time) {
      for (int64_t copy = 0; copy < count; ++copy)
        passes[name].push_back(
            (name == our_name ? race.ours : race.peers.at(name))(job)[ways.begin()->second].run);
    }
  }

  std::erase_if(passes,
                [&, all = passes[our_name].size()](const auto& pass) { return pass.second.size() != all; });
  std::vector<std::function<void()>> calls;
  calls.reserve(passes.size());
  for (const auto& [name, steps] : passes)
    calls.emplace_back([&steps] {
      for (const auto& step : steps) step();
    });
  const std::vector<Samples> samples =
      tilesmith::race(calls, race.rounds, rules_for({}, race.threads, Cache::warm));
  const Samples& ours = samples[std::distance(passes.begin(), passes.find(our_name))];
  std::vector<std::vector<std::string>> rows{{"library", "whole pass", "over tilesmith"}};
  for (size_t i = 0; const auto& [name, steps] : passes) {
    rows.push_back(
        {name, format_seconds(median(samples[i])), fmt::format("{:.3f}x", median_ratio(samples[i], ours))});
    ++i;
  }
  std::cout << format_table(rows, "<>>");
}

}  // namespace tilesmith::bench
