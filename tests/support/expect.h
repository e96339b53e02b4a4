#pragma once

#include <gmock/gmock.h>

#include <ostream>
#include <stdexcept>
#include <type_traits>

#include "job/job.h"

namespace jobfit {

constexpr const char* kExampleSite = JOBFIT_SOURCE_DIR "/examples/site.toml";

/// The value of a result that the test needs in order to go on.
template <class T>
T must(Result<T> result) {
  if (!result.ok()) {
    throw std::runtime_error(result.error().message);
  }
  return *std::move(result);
}

template <class T>
std::string error_of(const Result<T>& result) {
  return result.ok() ? "(no error)" : result.error().message;
}

inline Time at(int64_t unix_seconds) {
  return Time(Seconds(unix_seconds));
}

inline std::ostream& operator<<(std::ostream& out, Bytes size) {
  return out << size.count() << " bytes";
}

inline std::ostream& operator<<(std::ostream& out, const Job& job) {
  for_each_field(
      [&]<class T>(std::string_view name, const T& field) {
        if (field == T()) {
          return;
        }
        if constexpr (std::is_enum_v<T>) {
          out << name << '=' << name_of(field) << ' ';
        } else if constexpr (std::is_same_v<T, std::string>) {
          out << name << "='" << field << "' ";
        } else {
          out << fmt::format("{}={} ", name, amount(*field));
        }
      },
      job);
  return out;
}

}  // namespace jobfit
