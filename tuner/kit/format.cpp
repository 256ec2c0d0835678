#include "tuner/kit/format.h"

#include <fstream>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/problem/text.h"
#include "tuner/measure/protocol.h"

namespace tilesmith {

using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Run, id, started, tilesmith_version)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Measurement, seconds, ratio, spread)

namespace {

constexpr int format_version = 1;

json write_trial(const MeasuredTrial& measured) {
  const auto& [trial, measurement] = measured;
  json object{{"schedule", to_text(trial.schedule)},
              {"generic", trial.is_generic},
              {"algorithm_version", trial.generators_version},
              {"halide_version", trial.halide_version},
              {"code_hash", trial.code_hash},
              {"status", trial.status},
              {"message", trial.message}};
  if (trial.error) object["error"] = *trial.error;
  if (measurement) {
    object["measurement"] = *measurement;
    object["measurement"]["cache"] = to_text(measurement->cache);
  }
  return object;
}

MeasuredTrial read_trial(const json& object) {
  MeasuredTrial measured{{parse_line(object.at("schedule").get<std::string>()), object.at("generic"),
                          object.at("algorithm_version"), object.at("halide_version"),
                          object.value("code_hash", ""), "", object.at("status"), object.at("message")}};
  if (object.contains("error")) measured.trial.error = object["error"];
  if (object.contains("measurement")) {
    measured.measurement.emplace(object["measurement"]).cache =
        parse_cache(object["measurement"].value("cache", "warm"));
  }
  if (const auto& times = measured.measurement; times && (times->seconds <= 0 || times->ratio <= 0))
    reject("a time is not positive");
  return measured;
}

// Both ends have the same C++ library, since a kit carries its own.
size_t checksum(const fs::path& file) { return std::hash<std::string>()(read_file(file)); }

json write_entrants(const std::vector<Entrant>& entrants, const fs::path& folder) {
  json array = json::array();
  for (const Entrant& entrant : entrants)
    array.push_back({{"trial", write_trial(entrant.result)},
                     {"kernel", entrant.loadable},
                     {"checksum", checksum(folder / entrant.loadable.path)}});
  return array;
}

std::vector<Entrant> read_entrants(const json& array, const fs::path& folder) {
  std::vector<Entrant> entrants;
  for (const json& object : array) {
    Entrant& entrant = entrants.emplace_back(read_trial(object.at("trial")), object.at("kernel"));
    entrant.loadable.path = folder / entrant.loadable.path;
    // Else the kernel would be recorded as having crashed.
    if (entrant.result.trial.status == "ok" && object.at("checksum") != checksum(entrant.loadable.path))
      reject("the kit is not whole: {} is missing or damaged", entrant.loadable.path);
  }
  return entrants;
}

void check_format(const json& object, const char* kind) {
  if (!object.contains(kind)) reject("it has no {:?}, so it is not what a Tilesmith kit wrote", kind);
  if (object[kind] != format_version)
    reject("its format is version {}, and this Tilesmith reads version {}", object[kind].dump(),
           format_version);
}

// A failed worker's message may hold any bytes.
std::string dump(const json& object, int indent) {
  return object.dump(indent, ' ', false, json::error_handler_t::replace) + '\n';
}

}  // namespace

void write_manifest(const Manifest& manifest, const fs::path& folder) {
  json problems = json::array();
  for (const auto& [problem, generic, candidates, incumbents, generic_may_win] : manifest.problems) {
    problems.push_back({{"problem", to_text(problem)},
                        {"generic", write_entrants({generic}, folder)},
                        {"candidates", write_entrants(candidates, folder)},
                        {"incumbents", write_entrants(incumbents, folder)},
                        {"generic_may_win", generic_may_win}});
  }
  write_file(folder / manifest_name, dump({{"tilesmith_kit", format_version},
                                           {"isa", to_text(manifest.isa)},
                                           {"threads", manifest.threads},
                                           {"cache", to_text(manifest.cache)},
                                           {"problems", problems}},
                                          1));
}

Manifest read_manifest(const fs::path& folder) try {
  const json object = json::parse(std::ifstream(folder / manifest_name));
  check_format(object, "tilesmith_kit");
  Manifest manifest{parse_isa(object.at("isa").get<std::string>()), object.at("threads"),
                    parse_cache(object.at("cache").get<std::string>())};
  for (const json& entry : object.at("problems")) {
    manifest.problems.push_back({parse_problem(entry.at("problem").get<std::string>()),
                                 read_entrants(entry.at("generic"), folder).at(0),
                                 read_entrants(entry.at("candidates"), folder),
                                 read_entrants(entry.at("incumbents"), folder), entry.at("generic_may_win")});
  }
  return manifest;
} catch (const json::exception& error) {
  reject("{} is missing or damaged: {}", (folder / manifest_name).string(), error.what());
}

std::string to_json(const ResultLine& line) {
  json object{{"tilesmith_results", format_version}, {"run", line.run},
              {"processor", line.target.processor},  {"isa", to_text(line.target.isa)},
              {"threads", line.target.threads},      {"problem", to_text(line.problem)}};
  for (const MeasuredTrial& result : line.results) object["results"].push_back(write_trial(result));
  if (line.winner) object["winner"] = *line.winner;
  return dump(object, -1);
}

void prepare_to_append(const fs::path& results) {
  const std::string text = fs::is_regular_file(results) ? read_file(results) : "";
  if (text.empty()) return;
  constexpr std::string_view start = R"({"isa":)";
  if (!start.starts_with(text.substr(0, start.size())))
    reject("{} holds something other than a kit's results", results.string());
  fs::resize_file(results, text.rfind('\n') + 1);
}

ResultLine parse_result_line(const std::string& text) try {
  const json object = json::parse(text);
  check_format(object, "tilesmith_results");
  ResultLine line{
      object.at("run"),
      {object.at("processor"), parse_isa(object.at("isa").get<std::string>()), object.at("threads")},
      parse_problem(object.at("problem").get<std::string>())};
  if (line.target.threads < 1 || (line.target.isa == Isa::cuda) != is_on_gpu(line.problem.key))
    reject("the target cannot run the problem");
  for (const json& result : object.at("results")) line.results.push_back(read_trial(result));
  if (object.contains("winner")) {
    const size_t winner = line.winner.emplace(object["winner"]);
    if (winner >= line.results.size() || line.results[winner].trial.status != "ok" ||
        !line.results[winner].measurement)
      reject("the winner is no finalist that passed");
  }
  return line;
} catch (const json::exception& error) {
  reject("it is damaged, or not what a Tilesmith kit wrote: {}", error.what());
}

}  // namespace tilesmith
