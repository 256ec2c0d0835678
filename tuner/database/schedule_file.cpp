#include "tuner/database/schedule_file.h"

#include <glib.h>

#include <set>

#include "runtime/cpu.h"
#include "runtime/problem/text.h"
#include "tuner/database/database.h"
#include "tuner/import/text_file.h"

namespace tilesmith {
namespace {

constexpr int schedules_version = 1;
constexpr std::string_view heading = "schedules";
constexpr std::string_view arrow = "->";

std::string line_of(const Winner& winner) {
  g_autofree char* processor =
      g_uri_escape_string(winner.target.processor.c_str(), " !#$&'()*+,/:;=?@[]", FALSE);
  return fmt::format("{} -> {} -> on processor=\"{}\" isa={} threads={}{} check={}\n", to_text(winner.problem),
                     to_text(winner.trial.schedule), processor, to_text(winner.target.isa),
                     winner.target.threads, winner.trial.is_generic ? " kernel=generic" : "", check_of(winner));
}

std::string required(Line& line, std::string_view name) {
  const auto value = line.take(name);
  if (!value) reject("the target needs a value for {}", name);
  return *value;
}

Winner parse_winner(std::string_view text) {
  const size_t first = text.find(arrow);
  const size_t second = first == std::string::npos ? first : text.find(arrow, first + 1);
  if (second == std::string::npos)
    reject("expected PROBLEM -> SCHEDULE -> on TARGET, found {:?}", text.substr(0, 60));
  Winner winner{parse_problem(text.substr(0, first))};
  Schedule schedule = parse_line(text.substr(0, second).substr(first + arrow.size()));
  if (schedule.word.empty()) reject("the schedule is missing");
  for (auto& [name, value] : schedule.pairs) {
    value = lower_case(value);
    // It is written back without quotes.
    if (value.empty() ||
        value.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.-") != std::string::npos)
      reject("the knob {} must be a word or a number, not {:?}", name, value);
  }

  Line place = parse_line(text.substr(second + arrow.size()));
  if (place.word != "on") reject("expected `on` before the target, found {:?}", place.word);
  g_autofree char* processor = g_uri_unescape_string(required(place, "processor").c_str(), nullptr);
  if (processor == nullptr) reject("a % in the processor must begin two hexadecimal digits");
  winner.target = {processor, parse_isa(required(place, "isa")),
                   static_cast<int>(parse_integer("threads", required(place, "threads"), 1, max_threads))};
  if ((winner.target.isa == Isa::cuda) != is_on_gpu(winner.problem.key))
    reject("the target cannot run the problem");
  const std::string kernel = lower_case(place.take("kernel").value_or("tuned"));
  if (kernel != "tuned" && kernel != "generic") reject("kernel must be tuned or generic, not {:?}", kernel);
  const std::string check = lower_case(place.take("check").value_or("0"));
  if (check.empty() || check.find_first_not_of("0123456789abcdef") != std::string::npos)
    reject("check must be hexadecimal, not {:?}", check);
  if (!place.pairs.empty()) reject("a target has no key {:?}", place.pairs[0].name);

  winner.trial = {.schedule = schedule, .is_generic = kernel == "generic", .id = check};
  return winner;
}

// Of a line whose rest may be no Line.
std::string first_word(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t,;"), text.size()));
  return lower_case(text.substr(0, text.find_first_of(" \t,;#")));
}

void check_heading(std::string_view text) {
  Line line = parse_line(text);
  const std::string version = line.take("version").value_or("");
  if (parse_integer("version", version, 1, INT32_MAX) > schedules_version)
    reject("its format is version {}, and this Tilesmith reads up to version {}; use a newer release", version,
           schedules_version);
}

}  // namespace

std::string to_schedule_file(const std::vector<Winner>& winners) {
  std::set<std::pair<Target, std::string>> lines;
  for (const Winner& winner : winners) lines.emplace(winner.target, line_of(winner));
  std::string text = fmt::format("{} version={}\n", heading, schedules_version);
  for (const auto& [target, line] : lines) text += line;
  return text;
}

std::vector<Winner> read_schedule_file(const fs::path& file) {
  const std::vector<std::string> lines = read_lines(file);
  std::vector<Winner> winners;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string word = first_word(lines[i]);
    if (word.empty()) continue;
    at(fmt::format("{}:{}", file.string(), i + 1),
       [&] { word == heading ? check_heading(lines[i]) : winners.push_back(parse_winner(lines[i])); });
  }
  return winners;
}

std::vector<Winner> read_schedule_files(const std::vector<std::string>& files) {
  std::vector<Winner> winners;
  for (const std::string& file : files)
    std::ranges::move(read_schedule_file(file), std::back_inserter(winners));
  return winners;
}

bool is_schedule_file(const fs::path& file) {
  if (!fs::is_regular_file(file) || is_sqlite(file)) return false;
  for (const std::string& line : read_lines(file)) {
    if (const std::string word = first_word(line); !word.empty())
      return word == heading || (!word.starts_with('{') && line.find(arrow) != std::string::npos);
  }
  return false;
}

}  // namespace tilesmith
