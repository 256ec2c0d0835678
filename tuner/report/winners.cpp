#include "tuner/report/winners.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "runtime/cpu.h"
#include "runtime/problem/text.h"
#include "tuner/system/table.h"

namespace tilesmith {
namespace {

using Json = nlohmann::ordered_json;
using Row = std::vector<std::string>;

Json fields_of(const PlacedTrial& placed, bool has_status) {
  const auto& [problem, target, result] = placed;
  const Trial& trial = result.trial;
  const Measurement time = result.measurement.value_or(Measurement());
  const auto if_timed = [&](Json value) { return placed.result.measurement ? std::move(value) : Json(); };
  Json fields;
  fields["problem"] = to_text(problem);
  fields["algorithm"] = trial.schedule.word;
  fields["schedule"] = to_text(trial.schedule);
  fields["target"] = target.name();
  fields["processor"] = target.processor;
  fields["isa"] = to_text(target.isa);
  fields["threads"] = target.threads;
  fields["seconds"] = if_timed(time.seconds);
  fields["gflops"] = if_timed(timed_flops(problem) / time.seconds / 1e9);
  fields["error"] = trial.error ? Json(*trial.error) : Json();
  fields["speedup"] = if_timed(1 / time.ratio);
  fields["spread"] = if_timed(time.spread);
  fields["cache"] = if_timed(to_text(time.cache));
  fields["generic"] = trial.is_generic;
  fields["stale"] = is_stale(problem, target, trial);
  if (has_status) {
    fields["status"] = trial.status;
    fields["message"] = trial.message;
  }
  return fields;
}

std::string csv_cell(const Json& value) {
  if (!value.is_string()) return value.is_null() ? "" : value.dump();
  const auto& text = value.get_ref<const std::string&>();
  // A spreadsheet would run text that begins with one of these.
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

std::string as_data(const std::vector<PlacedTrial>& trials, Format format, bool has_status) {
  if (format == Format::json) {
    Json array = Json::array();
    for (const PlacedTrial& trial : trials) array.push_back(fields_of(trial, has_status));
    return array.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
  }
  std::string text;
  const Json heading = fields_of({parse_problem("gemm m=1 n=1 k=1")}, has_status);
  for (const auto& field : heading.items()) text += field.key() + ',';
  text.back() = '\n';
  for (const PlacedTrial& trial : trials) {
    for (const Json& value : fields_of(trial, has_status)) text += csv_cell(value) + ',';
    text.back() = '\n';
  }
  return text;
}

Row row_of(std::string first, const PlacedTrial& placed) {
  const auto& [trial, time] = placed.result;
  Row row{std::move(first)};
  if (time) {
    row.insert(row.end(), {format_seconds(time->seconds), std::string(to_text(time->cache)),
                           fmt::format("{:.1f}", timed_flops(placed.problem) / time->seconds / 1e9),
                           fmt::format("{:.2f}x", 1 / time->ratio)});
  }
  row.resize(5);
  row.push_back(trial.error ? fmt::format("{:.1e}", *trial.error) : "");
  row.push_back(fmt::format("{}{}{}{}{}", is_stale(placed.problem, placed.target, trial) ? "(stale) " : "",
                            trial.is_generic ? "(generic) " : "", to_text(trial.schedule),
                            trial.message.empty() ? "" : ": ",
                            trial.message.substr(0, trial.message.find('\n'))));
  return row;
}

// A table for each run that has the same title.
std::string as_tables(const std::vector<PlacedTrial>& trials, bool has_status) {
  const auto title_of = [&](const PlacedTrial& trial) {
    return (has_status ? "Trials of " + to_text(trial.problem) : "Winners") + " on " + trial.target.name();
  };
  std::string text;
  for (auto trial = trials.begin(); trial != trials.end();) {
    const std::string title = title_of(*trial);
    std::vector<Row> rows{
        {has_status ? "status" : "problem", "time", "cache", "GFLOP/s", "vs generic", "error", "schedule"}};
    for (; trial != trials.end() && title_of(*trial) == title; ++trial)
      rows.push_back(row_of(has_status ? trial->result.trial.status : to_text(trial->problem), *trial));
    text += fmt::format("{}{}\n{}", text.empty() ? "" : "\n", title, format_table(rows, "<><>>><"));
  }
  return text;
}

}  // namespace

std::string format_winners(const std::vector<Winner>& winners, Format format) {
  std::vector<PlacedTrial> trials;
  trials.reserve(winners.size());
  for (const Winner& winner : winners)
    trials.push_back({winner.problem, winner.target, {winner.trial, winner.measurement}});
  return format == Format::table ? as_tables(trials, false) : as_data(trials, format, false);
}

std::string format_trials(const std::vector<PlacedTrial>& trials, Format format) {
  return format == Format::table ? as_tables(trials, true) : as_data(trials, format, true);
}

}  // namespace tilesmith
