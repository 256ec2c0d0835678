#pragma once

#include <string>
#include <vector>

namespace tilesmith {

// Aligned columns. `alignment` has a '<' or a '>' for each.
std::string format_table(const std::vector<std::vector<std::string>>& rows, std::string_view alignment);

std::string format_seconds(double seconds);

}  // namespace tilesmith
