#include "service/call.h"

#include "base/text.h"

namespace jobfit::service {

std::optional<std::string> Call::value(std::string_view name) const {
  const auto values = list(name);
  return values.empty() ? std::nullopt : std::optional(values.back());
}

std::vector<std::string> Call::list(std::string_view name) const {
  std::vector<std::string> values;
  for (auto [at, end] = request.query.equal_range(name); at != end; ++at) {
    values.push_back(clean_text(at->second));
  }
  return values;
}

Result<int64_t> Call::number(std::string_view name, int64_t otherwise, int64_t most) const {
  const auto given = value(name);
  const auto parsed = given ? parse_integer(*given) : otherwise;
  if (given && (parsed < 0 || parsed > most)) {
    return misuse("{}: {} is not a whole number from 0 to {}", name, quote(*given), most);
  }
  return *parsed;
}

Result<size_t> Call::choice(std::string_view name,
                            std::span<const std::string_view> choices) const {
  const auto given = value(name);
  return given ? choose(*given, choices).within(name) : 0;
}

Result<bool> Call::flag(std::string_view name, bool otherwise) const {
  TRY_ASSIGN(const size_t place, choice(name, std::array<std::string_view, 2>{"false", "true"}));
  return value(name) ? place == 1 : otherwise;
}

}  // namespace jobfit::service
