#include "tuner/library/contents.h"

#include <nlohmann/json.hpp>

#include "runtime/cpu.h"
#include "runtime/problem/text.h"

namespace tilesmith {
namespace {

using nlohmann::json;

fs::path contents_file(const fs::path& folder) { return folder / "share/tilesmith/contents.json"; }

}  // namespace

void write_contents(const std::vector<LibraryEntry>& entries, const fs::path& folder) {
  json rows = json::array();
  for (const LibraryEntry& entry : entries) {
    const auto& [problem, target, trial, measurement, run] = entry.winner;
    rows.push_back({{"problem", to_text(problem)},
                    {"processor", target.processor},
                    {"isa", to_text(entry.kernel.serves.isa)},
                    {"threads", target.threads},
                    {"speedup", measurement.cache == Cache::warm ? 1 / measurement.ratio
                                                                 : std::min(1.0, 1 / measurement.ratio)}});
  }
  fs::create_directories(contents_file(folder).parent_path());
  write_file(contents_file(folder), json{{"tilesmith_version", TILESMITH_VERSION}, {"tuned", rows}}.dump(
                                        1, ' ', false, json::error_handler_t::replace) +
                                        '\n');
}

std::vector<TunedRow> read_contents(const fs::path& folder) try {
  if (!fs::exists(contents_file(folder)))
    reject("there is no {}; build the library again", contents_file(folder).string());
  const json contents = json::parse(read_file(contents_file(folder)));
  const bool has_our_generics = contents.at("tilesmith_version") == TILESMITH_VERSION;
  std::vector<TunedRow> rows;
  for (const json& row : contents.at("tuned")) {
    const double speedup = row.at("speedup");
    const Isa needs = parse_isa(row.at("isa").get<std::string>());
    rows.push_back({parse_problem(row.at("problem").get<std::string>()),
                    {row.at("processor"), tier_of(needs), row.at("threads")},
                    needs,
                    has_our_generics ? speedup : std::min(1.0, speedup)});
  }
  return rows;
} catch (const json::exception& error) {
  reject("{} is damaged: {}", contents_file(folder).string(), error.what());
}

std::vector<TunedRow> rows_missing_from(const std::vector<LibraryEntry>& entries, const fs::path& folder) try {
  std::vector<Winner> winners(entries.size());
  std::ranges::transform(entries, winners.begin(), &LibraryEntry::winner);
  return not_covered_by(winners, read_contents(folder));
} catch (const Error&) {
  return {};
}

}  // namespace tilesmith
