#pragma once

#include "runtime/problem/line.h"
#include "runtime/problem/problem.h"

namespace tilesmith {

Problem parse_problem(Line line);
inline Problem parse_problem(std::string_view text) { return parse_problem(parse_line(text)); }

// The canonical text: keys in a fixed order, defaults left out.
std::string to_text(const Problem& problem);
// With its defaults too.
Line spelled_out(const Problem& problem);
std::string_view to_text(Accuracy accuracy);

// A problem's text in which a number may be a range (`16..`, `1..8`), and a key left out matches anything.
Pattern parse_pattern(Line line);
// The same, but that types which are left out take their defaults, since a kernel's are fixed.
Pattern parse_kernel_pattern(const Line& line);

const Operation& operation_named(std::string_view name);
bool has_key(const Operation& operation, std::string_view name);

}  // namespace tilesmith
