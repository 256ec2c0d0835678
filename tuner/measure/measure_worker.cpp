// tilesmith-measure: answers the requests of protocol.h for one problem, until its input ends or a kernel kills
// it.
#include <CLI/CLI.hpp>
#include <iostream>

#include "runtime/error.h"
#include "runtime/problem/text.h"
#include "tuner/measure/protocol.h"
#include "tuner/measure/testbed.h"

using namespace tilesmith;
using nlohmann::json;

namespace {

json answer(Testbed& testbed, const json& request) try {
  if (request.contains("verify")) return {{"error", testbed.verify(request["verify"])}};
  if (request.contains("race")) return {{"samples", testbed.race(request["race"], request["rounds"])}};
  testbed.verifier();
  return json::object();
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

  Testbed testbed(parse_problem(problem), threads, parse_cache(cache));
  for (std::string line; std::getline(std::cin, line);)
    std::cout << answer(testbed, json::parse(line)) << '\n' << std::flush;
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
