#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <utility>
#include <variant>

namespace jobfit {

/// For the few callers that act on why something failed.
enum class Cause : unsigned char {
  kOther,
  kNotFound,
  kForbidden,
  /// The same may well work a little later.
  kBusy,
  kTimeout,
};

/// What failed, where, and what to do about it, in words for the user.
struct Error {  // NOLINT(clang-analyzer-core.uninitialized.Assign): misjudged within a variant
  std::string message;
  /// The caller asked wrongly, as opposed to the work failing.
  bool wrong_usage = false;
  Cause cause = Cause::kOther;

  [[nodiscard]] Error within(std::string_view place) const {
    return {fmt::format("{}: {}", place, message), wrong_usage, cause};
  }
  [[nodiscard]] Error because(Cause why) const { return {message, wrong_usage, why}; }
};

template <class... Args>
[[nodiscard]] Error fail(fmt::format_string<Args...> text, Args&&... args) {
  return {fmt::format(text, std::forward<Args>(args)...)};
}

template <class... Args>
[[nodiscard]] Error misuse(fmt::format_string<Args...> text, Args&&... args) {
  return {fmt::format(text, std::forward<Args>(args)...), true};
}

/// A value, or the reason that there is none.
template <class T>
class [[nodiscard]] Result {
 public:
  Result() = default;
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}
  template <class U = T>
    requires std::is_convertible_v<U, T>
  Result(U&& value)  // NOLINT(bugprone-forwarding-reference-overload): constrained above
      : state_(std::in_place_index<0>, std::forward<U>(value)) {}

  [[nodiscard]] bool ok() const { return state_.index() == 0; }
  [[nodiscard]] const Error& error() const { return std::get<1>(state_); }
  T& operator*() & { return std::get<0>(state_); }
  const T& operator*() const& { return std::get<0>(state_); }
  T&& operator*() && { return std::get<0>(std::move(state_)); }
  T* operator->() { return &std::get<0>(state_); }
  const T* operator->() const { return &std::get<0>(state_); }

  /// Prefixes an error with the place where it arose.
  Result within(std::string_view place) && {
    return ok() ? std::move(*this) : Result(error().within(place));
  }

 private:
  std::variant<T, Error> state_;
};

/// Success is `return {};`.
using Status = Result<std::monostate>;

}  // namespace jobfit

#define JOBFIT_JOIN_(a, b) a##b
#define JOBFIT_JOIN(a, b) JOBFIT_JOIN_(a, b)

/// Returns the error of a failed Result from the enclosing function.
#define TRY(...)                                            \
  do {                                                      \
    if (const auto& tried_ = (__VA_ARGS__); !tried_.ok()) { \
      return tried_.error();                                \
    }                                                       \
  } while (false)

/// As TRY, and gives the value to `target`: TRY_ASSIGN(const auto text, read_file(path));
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration
#define TRY_ASSIGN(target, ...)                     \
  auto JOBFIT_JOIN(tried_, __LINE__) = __VA_ARGS__; \
  if (!JOBFIT_JOIN(tried_, __LINE__).ok()) {        \
    return JOBFIT_JOIN(tried_, __LINE__).error();   \
  }                                                 \
  target = *std::move(JOBFIT_JOIN(tried_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
