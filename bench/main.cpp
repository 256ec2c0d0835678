// tilesmith-race: times a built library against its peers. bench/run builds and starts it.
#include <omp.h>

#include <CLI/CLI.hpp>
#include <filesystem>
#include <iostream>

#include "bench/race.h"
#include "runtime/cpu.h"
#include "runtime/team.h"
#include "tuner/measure/roofline.h"
#include "tuner/measure/sizes.h"
#include "tuner/workload/workload.h"

using namespace tilesmith;
using namespace tilesmith::bench;

int main(int argc, char** argv) try {
  std::vector<std::string> workloads;
  std::vector<std::string> overrides;
  std::vector<std::string> names{"onednn", "onednn-16", "openblas", "mkl", "libxsmm", "ncnn", "onnxruntime"};
  std::vector<std::string> cache_names{"warm", "cold"};
  bool is_network = false;
  bool is_in_place = false;
  std::string library;
  std::vector<std::string> interfaces{"plan"};
  std::string untuned;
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
  app.add_option(
         "--peers", names,
         "Of onednn, onednn-16, openblas, mkl, libxsmm, ncnn, onnxruntime, peak, loop, one-thread and other "
         "libraries' folders")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--caches", cache_names, "Of warm and cold")->delimiter(',')->allow_extra_args(false);
  const std::string file = "/lib/libtilesmith.so";
  const std::map<std::string, std::function<Peer(const std::string&)>> ways{
      {"plan", [&](const std::string& folder) { return tilesmith_library(folder + file); }},
      {"blas", [&](const std::string& folder) { return tilesmith_blas(folder + file); }},
      {"dropin", tilesmith_dropin},
      {"python", [](const std::string& folder) { return tilesmith_python(folder, false); }},
      {"bound", [](const std::string& folder) { return tilesmith_python(folder, true); }}};
  app.add_option("--interface", interfaces, "How Tilesmith is called. Each after the first gets a column")
      ->check(CLI::IsMember(ways))
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--untuned", untuned, "A library of generic kernels, which gets a column for each interface")
      ->check(CLI::ExistingDirectory);
  app.add_flag("--network", is_network, "Time the whole workload as one pass");
  app.add_flag("--in-place", is_in_place, "Tilesmith inverts in place, as its peers always do");
  CLI11_PARSE(app, argc, argv);

  const std::map<std::string, Peer> known{{"onednn", in_f32(onednn)},
                                          {"onednn-16", onednn_in_16_bits},
                                          {"openblas", in_f32(openblas)},
                                          {"mkl", in_f32(mkl)},
                                          {"libxsmm", in_f32(libxsmm)},
                                          {"ncnn", in_f32(python_peer("ncnn_peer"))},
                                          {"onnxruntime", in_f32(python_peer("onnxruntime_peer"))},
                                          {"loop", in_f32(plain_loop)},
                                          {"one-thread", tilesmith_library(library + file, 1)}};
  const auto through = [&](const std::string& interface, const std::string& folder) {
    const Peer peer = ways.at(interface)(folder);
    return is_in_place && interface != "dropin" ? in_place(peer) : peer;  // LAPACK's way is in place already.
  };
  Race race{through(interfaces[0], library), {}, threads, rounds};
  for (const std::string& name : interfaces) {
    if (name != interfaces[0]) race.also[name] = through(name, library);
    if (!untuned.empty()) race.also["untuned " + name] = through(name, untuned);
  }
  if (is_network && (!race.also.empty() || std::ranges::count(names, "peak") > 0))
    throw std::runtime_error("--network takes one library and one interface, and has no peak");
  if (std::erase(names, "peak") > 0)
    race.at_peak = [team = std::make_shared<Team>()](const Job& job) {
      return at_peak(flops_of(job.problem.key), real_bytes(job.problem.key), host_isa(), job.threads,
                     team->pool());
    };
  for (const std::string& name : names) {
    if (!known.contains(name) && !std::filesystem::exists(name + file))
      throw std::runtime_error("there is no peer " + name);
    race.peers[name] = known.contains(name) ? known.at(name) : tilesmith_library(name + file);
  }
  std::vector<Cache> caches;
  std::ranges::transform(cache_names, std::back_inserter(caches), parse_cache);
  omp_set_num_threads(threads);
  const Workload workload = read_workload(workloads, overrides);
  std::vector<Problem> problems;
  for (const WorkloadEntry& entry : workload)
    std::ranges::move(timed_sizes(entry.problem), std::back_inserter(problems));
  is_network ? race_network(race, workload) : race_problems(race, problems, caches);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "bench: " << error.what() << '\n';
  return 1;
}
