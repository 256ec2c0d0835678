// tilesmith-measure: answers the requests of protocol.h for one problem, until its input ends or a kernel kills
// it.
#include <CLI/CLI.hpp>
#include <iostream>
#include <list>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/problem/text.h"
#include "tuner/measure/protocol.h"
#include "tuner/measure/sizes.h"
#include "tuner/measure/testbed.h"

using namespace tilesmith;
using nlohmann::json;

namespace {

struct Job {
  Problem problem;
  int threads;
  std::list<Testbed> testbeds;  // One for each timed size.
};

std::vector<Samples> mean_over_sizes(Job& job, const std::function<std::vector<Samples>(Testbed&)>& race) {
  std::vector<Samples> means;
  for (Testbed& testbed : job.testbeds) {
    const std::vector<Samples> samples = race(testbed);
    means.resize(samples.size(), Samples(samples[0].size(), 1));
    for (size_t i = 0; i < samples.size(); ++i) {
      means[i].resize(std::min(means[i].size(), samples[i].size()));
      for (size_t round = 0; round < means[i].size(); ++round)
        means[i][round] *= std::pow(samples[i][round], 1 / static_cast<double>(job.testbeds.size()));
    }
  }
  return means;
}

void sweep(const Job& job, const Loadable& kernel) {
  for (const Problem& one : swept_sizes(job.problem)) {
    Verifier(one, {kernel.is_ordinary ? TestInput::integers : TestInput::non_negative})
        .verify(load_kernel(kernel), kernel.is_ordinary, job.threads);
  }
}

json answer(Job& job, const json& request) try {
  if (request.contains("verify")) {
    double error = 0;
    for (Testbed& testbed : job.testbeds) error = std::max(error, testbed.verify(request["verify"]));
    return {{"error", error}};
  }
  if (request.contains("race") || request.contains("roofline")) {
    TimedTeam team(job.threads);
    const std::vector<Samples> samples = mean_over_sizes(job, [&](Testbed& testbed) {
      return request.contains("race")
                 ? testbed.race(request["race"], request["rounds"], team)
                 : testbed.race_roofline(request["roofline"], parse_isa(request["isa"].get<std::string>()),
                                         request["rounds"], team);
    });
    return {{"samples", samples}, {"busy", team.has_seen_busy_machine()}};
  }
  if (request.contains("sweep")) sweep(job, request["sweep"]);
  for (Testbed& testbed : job.testbeds) testbed.verifier();
  return json::object();
} catch (const MachineBusy&) {
  return {{"busy", true}};
} catch (const WrongResult& wrong) {
  return {{"failure", "wrong"}, {"message", wrong.what()}};
} catch (const Error& error) {
  if (error.status() != TS_OUT_OF_MEMORY) throw;  // A GPU's fault may last as long as the process.
  return {{"failure", "out_of_memory"}, {"message", error.what()}};
} catch (const std::bad_alloc&) {
  return {{"failure", "out_of_memory"}, {"message", "it needs more memory than the limit"}};
}

}  // namespace

int main(int argc, char** argv) try {
  std::string problem;
  int threads = 1;
  std::string cache = "warm";
  CLI::App app("Verifies and times kernels. The tilesmith program runs this.");
  app.add_option("--problem", problem)->required();
  app.add_option("--threads", threads);
  app.add_option("--cache", cache);
  CLI11_PARSE(app, argc, argv);

  Job job{parse_problem(problem), threads};
  for (const Problem& one : timed_sizes(job.problem))
    job.testbeds.emplace_back(one, threads, parse_cache(cache));
  for (std::string line; std::getline(std::cin, line);)
    std::cout << answer(job, json::parse(line)) << '\n' << std::flush;
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
