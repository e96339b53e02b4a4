#include "script/arithmetic.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "script/holes.h"
#include "script/letters.h"

namespace jobfit::script {
namespace {

using Number = std::optional<int64_t>;

/// Larger numbers are unknown, which keeps every operation clear of overflow.
constexpr double kLargest = 1e18;
constexpr int kDeepestExpression = 40;

struct Operator {
  Text sign;
  int precedence;
  int64_t (*apply)(int64_t, int64_t);
};
constexpr auto kOperators = std::to_array<Operator>({
    {"||", 1, [](int64_t a, int64_t b) -> int64_t { return a != 0 || b != 0; }},
    {"&&", 2, [](int64_t a, int64_t b) -> int64_t { return a != 0 && b != 0; }},
    {"==", 3, [](int64_t a, int64_t b) -> int64_t { return a == b; }},
    {"!=", 3, [](int64_t a, int64_t b) -> int64_t { return a != b; }},
    {"<<", 5, nullptr},
    {"<=", 4, [](int64_t a, int64_t b) -> int64_t { return a <= b; }},
    {">=", 4, [](int64_t a, int64_t b) -> int64_t { return a >= b; }},
    {"<", 4, [](int64_t a, int64_t b) -> int64_t { return a < b; }},
    {">", 4, [](int64_t a, int64_t b) -> int64_t { return a > b; }},
    {"+", 6, [](int64_t a, int64_t b) { return a + b; }},
    {"-", 6, [](int64_t a, int64_t b) { return a - b; }},
    {"**", 8, nullptr},
    {"*", 7, nullptr},
    {"/", 7, [](int64_t a, int64_t b) { return a / b; }},
    {"%", 7, [](int64_t a, int64_t b) { return a % b; }},
});

Number bounded(Number number) {
  return number && std::abs(amount(*number)) <= kLargest ? number : std::nullopt;
}

Number times(Number a, int64_t b) {
  return a && std::abs(amount(*a) * amount(b)) <= kLargest ? Number(*a * b) : std::nullopt;
}

Number apply_operator(const Operator& how, Number a, Number b) {
  if (!a || !b || (b == 0 && (how.sign == "/" || how.sign == "%"))) {
    return std::nullopt;
  }
  if (how.apply != nullptr) {
    return bounded(how.apply(*a, *b));
  }
  if (how.sign == "*") {
    return times(a, *b);
  }
  Number result = how.sign == "**" ? 1 : a;
  for (int64_t done = 0; done < std::min<int64_t>(*b, 64); ++done) {
    result = times(result, how.sign == "**" ? *a : 2);
  }
  return result;
}

class Calculator {
 public:
  Calculator(Text text, Scope& scope) : rest_(text), scope_(scope) {}

  Number all() {
    Number result = expression();
    while (take(",")) {
      result = expression();
    }
    return trim(rest_).empty() ? result : std::nullopt;
  }

 private:
  bool take(Text sign) {
    rest_ = trim(rest_);
    const bool found = rest_.starts_with(sign);
    rest_.remove_prefix(found ? sign.size() : 0);
    return found;
  }

  Number expression() {
    const Number test = binary(1);
    if (depth_ > kDeepestExpression || !take("?")) {
      return test;
    }
    ++depth_;
    const Number yes = expression();
    const Number no = take(":") ? expression() : std::nullopt;
    --depth_;
    return !test ? test : *test != 0 ? yes : no;
  }

  Number binary(int least) {
    Number left = operand();
    while (true) {
      rest_ = trim(rest_);
      const auto* how = std::ranges::find_if(
          kOperators, [&](const Operator& each) { return rest_.starts_with(each.sign); });
      if (how == kOperators.end() || how->precedence < least) {
        return left;
      }
      take(how->sign);
      left = apply_operator(*how, left, binary(how->precedence + 1));
    }
  }

  Number operand() {
    const Number result = ++depth_ <= kDeepestExpression ? signed_operand() : std::nullopt;
    --depth_;
    return result;
  }

  Number signed_operand() {
    if (take("(")) {
      const Number inner = expression();
      return take(")") ? inner : std::nullopt;
    }
    if (const int step = take("++") ? 1 : take("--") ? -1 : 0; step != 0) {
      const Text name = word();
      return assign(name, apply_operator(*plus(), variable(name), step));
    }
    if (take("-")) {
      return times(operand(), -1);
    }
    if (take("!")) {
      const Number inner = operand();
      return inner ? Number(*inner == 0) : inner;
    }
    const Text name = word();
    if (name.empty() || is_digit(name.front())) {
      return bounded(parse_integer(name.starts_with("10#") ? name.substr(3) : name));
    }
    return changed(name, variable(name));
  }

  Number changed(Text name, Number value) {
    if (const int step = take("++") ? 1 : take("--") ? -1 : 0; step != 0) {
      assign(name, apply_operator(*plus(), value, step));
      return value;
    }
    for (const Operator& how : kOperators) {
      if (how.precedence > 5 && take(std::string(how.sign) + '=')) {
        return assign(name, apply_operator(how, value, expression()));
      }
    }
    return !trim(rest_).starts_with("==") && take("=") ? assign(name, expression()) : value;
  }

  static const Operator* plus() { return std::ranges::find(kOperators, "+", &Operator::sign); }

  Text word() {
    rest_ = trim(rest_);
    const auto* end =
        std::ranges::find_if_not(rest_, [](char c) { return in_variable_name(c) || c == '#'; });
    const Text found(rest_.begin(), end);
    rest_.remove_prefix(found.size());
    return found;
  }

  Number variable(Text name) {
    return bounded(parse_integer(trim(scope_.value(name).value_or(""))));
  }

  Number assign(Text name, Number value) {
    scope_.set(name, value ? std::to_string(*value) : hole(Hole::kNumber, name));
    return value;
  }

  Text rest_;
  Scope& scope_;
  int depth_ = 0;
};

}  // namespace

std::optional<int64_t> calculate(Text expression, Scope& scope) {
  return Calculator(expression, scope).all();
}

}  // namespace jobfit::script
