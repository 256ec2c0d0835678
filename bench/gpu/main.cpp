// tilesmith-gpu-race: races the winners of the kit beside it against cuBLAS and cuDNN. A GPU host may have no
// compiler, so this program is the library: the runtime, with a dispatch table that it loads from the kit.
#include <dlfcn.h>

#include <algorithm>
#include <fstream>
#include <iostream>

#include "bench/race.h"
#include "runtime/problem/gemm.h"
#include "tuner/kit/format.h"
#include "tuner/measure/testbed.h"

namespace tilesmith {
namespace {

constexpr int rounds = 15;

const fs::path kit = fs::canonical("/proc/self/exe").parent_path() / "benchmark";
const Manifest manifest = read_manifest(kit);

std::vector<KernelEntry> load_winners() {
  std::map<Key, KernelEntry> winners;
  std::ifstream results(kit / results_name);
  for (std::string text; std::getline(results, text);) {
    const ResultLine line = parse_result_line(text);
    if (!line.winner) continue;
    const Key& key = line.problem.key;
    const KitProblem& entry =
        *std::ranges::find(manifest.problems, key, [](const KitProblem& one) { return one.problem.key; });
    const Entrant& winner =
        *line.winner == 0 ? entry.generic
                          : *std::ranges::find(entry.candidates, line.results[*line.winner].trial.schedule,
                                               [](const Entrant& one) { return one.result.trial.schedule; });
    winners[key] = {{{key, key}, line.problem.accuracy, Isa::cuda, 1}, load_kernel(winner.loadable)};
  }
  std::vector<KernelEntry> sorted;
  sorted.reserve(winners.size());
  for (const auto& [key, entry] : winners) sorted.push_back(entry);
  return sorted;
}

const std::vector<KernelEntry> winners = load_winners();

}  // namespace

const KernelTable library_kernels{winners, {}};

}  // namespace tilesmith

int main() try {
  using namespace tilesmith;
  std::map<std::string, bench::Peer> peers{{"cublas", bench::cublas}};
#ifdef TILESMITH_HAS_CUDNN
  if (dlopen("libcudnn.so.9", RTLD_LAZY) != nullptr) peers["cudnn"] = bench::cudnn;
#endif
  if (!peers.contains("cudnn"))
    std::cerr << "Convolutions have no peer: cuDNN 9 is missing here, or its header was when this was built.\n";
  // Batches, single products, layers and inverses each have their own mean.
  std::map<std::pair<int, bool>, std::vector<Problem>> sets;
  for (const KitProblem& entry : manifest.problems) {
    const Key& key = entry.problem.key;
    sets[{key[0], key[0] == gemm::id && key[gemm::batch] > 1}].push_back(entry.problem);
  }
  for (const auto& [kind, problems] : sets)
    bench::race_problems({bench::tilesmith_library(""), peers, 1, rounds}, problems);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "bench: " << error.what() << '\n';
  return 1;
}
