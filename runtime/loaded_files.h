#pragma once

#include <link.h>

#include <string>
#include <string_view>
#include <vector>

namespace tilesmith {

// The process's shared libraries, with those that a plugin has loaded for itself, as a Python module does.
inline std::vector<std::string> loaded_files(bool (*is_wanted)(std::string_view)) {
  struct Search {
    bool (*is_wanted)(std::string_view);
    std::vector<std::string> files;
  } search{is_wanted};
  const auto add = [](dl_phdr_info* object, size_t /*size*/, void* state) {
    auto& own = *static_cast<Search*>(state);
    if (*object->dlpi_name != '\0' && own.is_wanted(object->dlpi_name))
      own.files.emplace_back(object->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(add, &search);
  return search.files;
}

}  // namespace tilesmith
