#pragma once

#include "runtime/error.h"
#include "tuner/system/files.h"

namespace tilesmith {

// The lines of a text file in UTF-8, or in the encoding that its byte-order mark names.
std::vector<std::string> read_lines(const fs::path& file);

// Says where an error in `body` was found.
void at(const std::string& place, const auto& body) try { body(); } catch (const Error& error) {
  throw Error(error.status(), place + ": " + error.what());
}

}  // namespace tilesmith
