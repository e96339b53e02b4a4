#include "cupti/api.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace jobfit::cupti {
namespace {

using Path = std::array<char, PATH_MAX>;

// CUDA 11.0 to 13.x. In these, each new form of a record only adds to the end of the last.
constexpr uint32_t kOldestVersion = 13;
constexpr uint32_t kFirstUnknownVersion = 140000;

constexpr std::array kSonames = {"libcupti.so.13", "libcupti.so.12", "libcupti.so"};
/// From the folder of a CUDA library: in conda and pip's CUDA 13, pip's earlier ones, a toolkit.
constexpr std::array kBesideLibrary = {".", "../../cuda_cupti/lib", "../extras/CUPTI/lib64",
                                       "../../../extras/CUPTI/lib64"};
constexpr std::array kUnderPrefix = {"lib/python3*/site-packages/nvidia/cu*/lib", "lib", "lib64",
                                     "extras/CUPTI/lib64"};

struct Wanted {
  const char* prefix = nullptr;
  Path path = {};
};

/// The path of a loaded library whose name starts so, or an empty one.
Path loaded(const char* prefix) {
  Wanted wanted{prefix};
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* data) {
        auto& [start, path] = *static_cast<Wanted*>(data);
        const char* slash = std::strrchr(library->dlpi_name, '/');
        if (slash == nullptr || std::strncmp(slash + 1, start, std::strlen(start)) != 0) {
          return 0;
        }
        std::snprintf(path.data(), path.size(), "%s", library->dlpi_name);
        return 1;
      },
      &wanted);
  return wanted.path;
}

void* open_library(const char* name) {
  return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

void* open_under(const char* root, std::span<const char* const> folders) {
  void* library = nullptr;
  for (const char* folder : folders) {
    Path pattern;
    glob_t found = {};
    if (library == nullptr && root != nullptr && *root != 0 &&
        std::snprintf(pattern.data(), pattern.size(), "%s/%s/libcupti.so*", root, folder) <
            PATH_MAX &&
        glob(pattern.data(), 0, nullptr, &found) == 0) {
      for (size_t place = 0; place < found.gl_pathc && library == nullptr; ++place) {
        library = open_library(found.gl_pathv[place]);
      }
      globfree(&found);
    }
  }
  return library;
}

/// The job's own comes first: whichever is loaded now also serves a PyTorch that is imported later.
void* open_cupti() {
  if (const Path own = loaded("libcupti"); own[0] != 0) {
    return open_library(own.data());
  }
  if (const char* chosen = std::getenv("JOBFIT_CUPTI"); chosen != nullptr && *chosen != 0) {
    return open_library(chosen);
  }
  for (const char* neighbour : {"libcudart", "libcublas", "libnvrtc"}) {
    if (Path path = loaded(neighbour); path[0] != 0) {
      *std::strrchr(path.data(), '/') = 0;
      if (void* library = open_under(path.data(), kBesideLibrary)) {
        return library;
      }
    }
  }
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"}) {
    if (void* library = open_under(std::getenv(variable), kUnderPrefix)) {
      return library;
    }
  }
  for (const char* soname : kSonames) {
    if (void* library = open_library(soname)) {
      return library;
    }
  }
  return open_under("/usr/local/cuda", kUnderPrefix);
}

}  // namespace

bool load_api(Api& api, std::span<char> why) {
  void* library = open_cupti();
  if (library == nullptr) {
    const char* error = dlerror();
    std::snprintf(why.data(), why.size(),
                  "no libcupti can be loaded: set JOBFIT_CUPTI to the path of one (%s)",
                  error != nullptr ? error : "none was found");
    return false;
  }
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    if (function == nullptr) {
      std::snprintf(why.data(), why.size(), "its libcupti has no %s", name);
    }
    return function != nullptr;
  };
  if (!(find(api.version, "cuptiGetVersion") && find(api.result_text, "cuptiGetResultString") &&
        find(api.subscribe, "cuptiSubscribe") && find(api.unsubscribe, "cuptiUnsubscribe") &&
        find(api.timestamp, "cuptiGetTimestamp") &&
        find(api.register_callbacks, "cuptiActivityRegisterCallbacks") &&
        find(api.enable, "cuptiActivityEnable") && find(api.flush, "cuptiActivityFlushAll") &&
        find(api.next_record, "cuptiActivityGetNextRecord") &&
        find(api.dropped, "cuptiActivityGetNumDroppedRecords"))) {
    return false;
  }
  uint32_t version = 0;
  if (api.version(&version) != CUPTI_SUCCESS || version < kOldestVersion ||
      version >= kFirstUnknownVersion) {
    std::snprintf(why.data(), why.size(),
                  "its CUPTI has version %u, and jobfit knows the records of CUDA 11 to 13 only",
                  version);
    return false;
  }
  return true;
}

}  // namespace jobfit::cupti
