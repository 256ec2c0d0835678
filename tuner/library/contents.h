// What a built library was tuned for, which it keeps in a file for `verify`.
#pragma once

#include "tuner/library/selection.h"

namespace tilesmith {

struct TunedRow {
  Problem problem;
  Target target;
  Isa needs = target.isa | Isa::extensions;  // The features that its kernel may use.
  double speedup = 1;  // Over this release's generic kernel with warm caches, if that is known.
};

void write_contents(const std::vector<LibraryEntry>& entries, const fs::path& folder);
std::vector<TunedRow> read_contents(const fs::path& folder);

// What the library in `folder` was tuned for, and `entries` are not. Nothing if no library can be read there.
std::vector<TunedRow> rows_missing_from(const std::vector<LibraryEntry>& entries, const fs::path& folder);

}  // namespace tilesmith
