#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace tilesmith {

// A library's function by name. Libraries that export the same names can be loaded side by side.
template <typename Function>
Function* load_function(const std::string& library, const char* name) {
  void* handle = dlopen(library.c_str(), RTLD_NOW);
  void* function = handle == nullptr ? nullptr : dlsym(handle, name);
  if (function == nullptr) throw std::runtime_error(dlerror());
  return reinterpret_cast<Function*>(function);
}

}  // namespace tilesmith
