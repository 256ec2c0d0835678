#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace tilesmith::bench {

// A library's function by name. Several peers export the same names, so none of them can be linked.
template <typename Function>
Function* load_function(const std::string& library, const char* name) {
  void* handle = dlopen(library.c_str(), RTLD_NOW);
  void* function = handle == nullptr ? nullptr : dlsym(handle, name);
  if (function == nullptr) throw std::runtime_error(dlerror());
  return reinterpret_cast<Function*>(function);
}

}  // namespace tilesmith::bench
