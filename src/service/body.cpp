#include "service/body.h"

#include <algorithm>

#include "base/text.h"

namespace jobfit::service {

Result<BodyReader> BodyReader::of(std::string_view body) {
  // Copying a value recurses, so what lies deeper than any request needs is dropped unread.
  constexpr int kDeepest = 8;
  Json object = Json::parse(
      body, [](int depth, Json::parse_event_t, Json&) { return depth <= kDeepest; }, false);
  if (!object.is_object()) {
    return misuse("the request's body is not a JSON object");
  }
  return BodyReader(std::move(object));
}

const Json* BodyReader::member(const char* key, std::string_view wanted,
                               bool (*fits)(const Json&)) {
  asked_.insert(key);
  const auto found = object_.find(key);
  if (found == object_.end() || found->is_null()) {
    return nullptr;
  }
  if (!fits(*found) && status_.ok()) {
    status_ = misuse("{} must be {}", key, wanted);
  }
  return fits(*found) ? &*found : nullptr;
}

template <class T>
void BodyReader::read_number(const char* key, int64_t most, std::optional<T>& field) {
  const Json* value = member(key, "a whole number of 0 or more",
                             [](const Json& json) { return json.is_number_unsigned(); });
  if (value != nullptr && value->get<uint64_t>() > static_cast<uint64_t>(most)) {
    status_ = misuse("{} must be at most {}", key, most);
  } else if (value != nullptr) {
    field = T(value->get<int64_t>());
  }
}

void BodyReader::read_raw(const char* key, std::optional<std::string>& field) {
  if (const Json* value = member(key, "text", [](const Json& json) { return json.is_string(); })) {
    field = value->get<std::string>();
  }
}

void BodyReader::read(const char* key, std::string& field) {
  constexpr size_t kLongest = 4096;
  std::optional<std::string> raw;
  read_raw(key, raw);
  field = raw ? clean_text(raw->substr(0, kLongest)) : field;
}

void BodyReader::read(const char* key, bool& field) {
  if (const Json* value =
          member(key, "true or false", [](const Json& json) { return json.is_boolean(); })) {
    field = value->get<bool>();
  }
}

void BodyReader::read(const char* key, int64_t& field) {
  std::optional<int64_t> number;
  read(key, number);
  field = number.value_or(field);
}

void BodyReader::read(const char* key, std::optional<int64_t>& field) {
  read_number(key, kMaxCount, field);
}

void BodyReader::read(const char* key, std::optional<Bytes>& field) {
  read_number(key, kMaxBytes, field);
}

void BodyReader::read(const char* key, std::optional<Seconds>& field) {
  read_number(key, kMaxSeconds, field);
}

void BodyReader::read(const char* key, std::optional<double>& field) {
  if (const Json* value = member(key, "a number from 0 to 1", [](const Json& json) {
        return json.is_number() && json.get<double>() >= 0 && json.get<double>() <= 1;
      })) {
    field = value->get<double>();
  }
}

void BodyReader::read(const char* key, std::vector<std::string>& field) {
  if (const Json* value = member(key, "a list of texts", [](const Json& json) {
        return json.is_array() && std::ranges::all_of(json, &Json::is_string);
      })) {
    for (const Json& item : *value) {
      field.push_back(clean_text(item.get<std::string>()));
    }
  }
}

void BodyReader::read(const char* key, std::vector<BodyReader>& field) {
  if (const Json* value = member(key, "a list of objects", [](const Json& json) {
        return json.is_array() && std::ranges::all_of(json, &Json::is_object);
      })) {
    for (const Json& item : *value) {
      field.emplace_back(item);
    }
  }
}

Status BodyReader::status() const {
  for (const auto& [key, value] : object_.items()) {
    if (status_.ok() && !asked_.contains(key)) {
      return misuse("the request has no use for {}", quote(key));
    }
  }
  return status_;
}

}  // namespace jobfit::service
