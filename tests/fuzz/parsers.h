// What any bytes must do to each parser: be refused with an Error, or give something that reads back as itself.
#pragma once

#include "runtime/error.h"
#include "runtime/problem/text.h"
#include "tuner/database/schedule_file.h"
#include "tuner/workload/workload.h"

namespace tilesmith {

// `parser` is problem, workload, schedule or cfg. Throws if the bytes show a fault, and tells whether they were
// taken.
inline bool try_parser(std::string_view parser, const std::string& bytes, const fs::path& folder) {
  const auto canonical = [&](const std::string& text, bool is_cfg) {
    if (parser == "problem") return to_text(parse_problem(text));
    const fs::path file = folder / (is_cfg ? "input.cfg" : "input.txt");
    write_file(file, text);
    return parser == "schedule" ? to_schedule_file(read_schedule_file(file)) : to_text(read_workload({file}));
  };
  std::string first;
  try {
    first = canonical(bytes, parser == "cfg");
  } catch (const Error&) {
    return false;
  }
  // A model may have no layer that is taken.
  if (!first.empty() && canonical(first, false) != first)
    throw std::logic_error("this does not read back: " + first);
  return true;
}

}  // namespace tilesmith
