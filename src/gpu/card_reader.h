#pragma once

#include "base/library.h"
#include "base/process.h"
#include "gpu/nvml.h"
#include "gpu/reading.h"

namespace jobfit::gpu {

namespace nvml {

/// Each is null where the driver is too old, or too new, to have it.
struct Functions {
  Library library{kLibrary};
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define JOBFIT_FIND(name, ...) Return (*name)(__VA_ARGS__) = library.find<decltype(name)>(#name);
  JOBFIT_NVML_FUNCTIONS(JOBFIT_FIND)
#undef JOBFIT_FIND
};

}  // namespace nvml

/// Asks NVML about one card. Any call may block for good, so it is for the probe alone.
class CardReader {
 public:
  CardReader(const nvml::Functions& functions, unsigned index) : nvml_(functions), index_(index) {}

  /// Only names it, so that a hang in the first reading has a name.
  Reading identify();
  Reading read();

 private:
  template <class Function, class... Args>
  nvml::Return call(Function function, Args... args);
  /// For a function whose last parameter is for a number of this type.
  template <class Number, class Function, class... Args>
  std::optional<int64_t> ask(Function function, Args... args);
  template <class Entry>
  bool list(nvml::Return (*function)(nvml::Handle, unsigned*, Entry*), nvml::Handle handle,
            bool graphics, std::vector<Process>& processes);

  Device name(nvml::Handle handle);
  void read_memory(nvml::Handle handle, Device& device);
  std::optional<int64_t> busy();
  std::optional<int64_t> power();
  void read_card();
  void read_errors();
  void read_instances();
  void read_xids();

  const nvml::Functions& nvml_;
  const unsigned index_;
  nvml::Handle handle_ = nullptr;
  nvml::EventSet events_ = nullptr;
  Reading identity_;
  Reading now_;

  Deadline last_read_;
  int64_t readings_ = 0;
  uint64_t last_sample_ = 0;
  std::optional<int64_t> last_energy_;
  Deadline last_energy_at_;
};

}  // namespace jobfit::gpu
