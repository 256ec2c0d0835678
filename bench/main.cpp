// tilesmith-race: times a built library against its peers. bench/run builds and starts it.
#include <omp.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "bench/race.h"
#include "tuner/workload/workload.h"

using namespace tilesmith;
using namespace tilesmith::bench;

int main(int argc, char** argv) try {
  std::vector<std::string> workloads;
  std::vector<std::string> overrides;
  std::vector<std::string> names{"onednn", "openblas"};
  std::string library;
  int threads = 1;
  int rounds = 31;
  CLI::App app("Races a built library against its peers, in one process and in interleaved rounds.",
               "bench/run");
  app.add_option("WORKLOAD", workloads)->required();
  app.add_option("--library", library, "The folder that `tilesmith tune -o` wrote")
      ->required()
      ->check(CLI::ExistingDirectory);
  app.add_option("--set", overrides, "Set a key in every problem that has it")->allow_extra_args(false);
  app.add_option("--threads", threads)->check(CLI::PositiveNumber);
  app.add_option("--rounds", rounds)->check(CLI::PositiveNumber);
  app.add_option("--peers", names, "Of onednn, openblas, loop and one-thread")
      ->delimiter(',')
      ->allow_extra_args(false);
  CLI11_PARSE(app, argc, argv);

  library += "/lib/libtilesmith.so";
  const std::map<std::string, Peer> known{{"onednn", onednn},
                                          {"openblas", openblas},
                                          {"loop", plain_loop},
                                          {"one-thread", tilesmith_library(library, 1)}};
  std::map<std::string, Peer> peers;
  for (const std::string& name : names) {
    if (!known.contains(name)) throw std::runtime_error("there is no peer " + name);
    peers[name] = known.at(name);
  }
  omp_set_num_threads(threads);
  std::vector<Problem> problems;
  for (const WorkloadEntry& entry : read_workload(workloads, overrides)) problems.push_back(entry.problem);
  race_and_print(problems, tilesmith_library(library), peers, threads, rounds);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "bench: " << error.what() << '\n';
  return 1;
}
