#pragma once

#include <dlfcn.h>

namespace jobfit {

/// A shared library that the machine may lack. It stays loaded. After a failure, dlerror says why.
class Library {
 public:
  explicit Library(const char* name) : handle_(dlopen(name, RTLD_NOW | RTLD_LOCAL)) {}

  [[nodiscard]] bool is_loaded() const { return handle_ != nullptr; }
  /// Null if the library or the function is missing.
  template <class Pointer>
  Pointer find(const char* name) const {
    return is_loaded() ? reinterpret_cast<Pointer>(dlsym(handle_, name)) : nullptr;
  }

 private:
  void* handle_;
};

}  // namespace jobfit
