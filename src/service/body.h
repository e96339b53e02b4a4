#pragma once

#include <set>
#include <vector>

#include "base/result.h"
#include "service/json.h"

namespace jobfit::service {

/// Reads the members of a request's JSON object. One that is absent or null leaves its field as it
/// is. The first that is wrong is kept for status().
class BodyReader {
 public:
  static Result<BodyReader> of(std::string_view body);
  explicit BodyReader(Json object) : object_(std::move(object)) {}

  void read(const char* key, std::string& field);
  void read(const char* key, bool& field);
  void read(const char* key, int64_t& field);
  void read(const char* key, std::optional<int64_t>& field);
  void read(const char* key, std::optional<Bytes>& field);
  void read(const char* key, std::optional<Seconds>& field);
  /// A share, from 0 to 1.
  void read(const char* key, std::optional<double>& field);
  void read(const char* key, std::vector<std::string>& field);
  /// For a list of objects.
  void read(const char* key, std::vector<BodyReader>& field);
  /// Text that is not to be cleaned, such as a script.
  void read_raw(const char* key, std::optional<std::string>& field);

  /// A member that no call has asked for is wrong too.
  [[nodiscard]] Status status() const;

 private:
  /// Null if there is none, or if it does not have the `wanted` form.
  const Json* member(const char* key, std::string_view wanted, bool (*fits)(const Json&));
  template <class T>
  void read_number(const char* key, int64_t most, std::optional<T>& field);

  Json object_;
  std::set<std::string> asked_;
  Status status_;
};

/// The other way round: a visitor of fields that writes each into `object`.
inline auto writer_of(Json& object) {
  return [&object]<class T>(const char* key, const T& field) {
    if constexpr (requires { field.has_value(); }) {
      object[key] = figure(field);
    } else {
      object[key] = field;
    }
  };
}

}  // namespace jobfit::service
