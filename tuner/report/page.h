#pragma once

#include "tuner/database/database.h"
#include "tuner/system/installation.h"
#include "tuner/workload/workload.h"

namespace tilesmith {

// One HTML page that needs no other file, with a part for each target of `winners`. The workload, if there is
// one, gives the layers their order, names and counts.
std::string report_page(const Database& database, const Workload& workload, const std::vector<Winner>& winners,
                        const Installation& installation);

// Whether the file is such a page.
bool is_report_page(const fs::path& file);

}  // namespace tilesmith
