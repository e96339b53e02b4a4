#include "script/python_values.h"

#include <cmath>

#include "base/text.h"
#include "script/holes.h"

namespace jobfit::script {
namespace {

constexpr size_t kLongestPythonValue = 4096;
/// Calls that give their first argument, as far as a path or a number goes.
constexpr Text kSame = "str float Path PurePath abspath realpath normpath expanduser fspath device";

std::string number_text(double number) {
  return std::isfinite(number) ? fmt::format("{}", number) : hole(Hole::kNumber, "");
}

std::optional<double> apply(Text sign, double a, double b) {
  if (sign.size() == 1) {
    switch (sign.front()) {
      case '+':
        return a + b;
      case '-':
        return a - b;
      case '*':
        return a * b;
      case '/':
        return a / b;
      case '%':
        return a - b * std::floor(a / b);
      default:
        return std::nullopt;
    }
  }
  return sign == "**"   ? std::optional(std::pow(a, b))
         : sign == "//" ? std::optional(std::floor(a / b))
         : sign == "<<" ? std::optional(a * std::pow(2, b))
                        : std::nullopt;
}

std::string joined_path(const std::string& folder, const std::string& name) {
  return name.starts_with('/') || folder.empty() ? name : folder + '/' + name;
}

}  // namespace

Text callee(const Node& call) {
  const Node& function = call["function"];
  return function.type == "attribute" ? function["attribute"].text : function.text;
}

const Node& argument(const Node& call, std::optional<size_t> place, Text keyword) {
  size_t at = 0;
  for (const Node* part : call["arguments"].parts()) {
    if (part->type != "keyword_argument" ? at++ == place : listed(keyword, (*part)["name"].text)) {
      return part->type == "keyword_argument" ? (*part)["value"] : *part;
    }
  }
  return call["none"];
}

std::string PythonValues::of(const Node& node) const {
  const Text type = node.type;
  std::string value;
  if (type == "integer" || type == "float") {
    value = node.text;
    std::erase(value, '_');
    value = parse_real(value) ? number_text(*parse_real(value)) : hole(Hole::kNumber, "");
  } else if (type == "true" || type == "false" || type == "none") {
    value = type == "none" ? "None" : type;
  } else if (type == "identifier") {
    const auto found = names.find(node.text);
    value = found != names.end() ? found->second : anything();
  } else if (type == "string") {
    value = of_string(node);
  } else if (type == "concatenated_string" || type == "parenthesized_expression") {
    for (const Node* part : node.parts()) {
      value += of(*part);
    }
  } else if (type == "unary_operator" && node["operator"].text == "-") {
    const auto number = parse_real(of(node["argument"]));
    value = number ? number_text(-*number) : hole(Hole::kNumber, "");
  } else {
    value = type == "binary_operator"                    ? of_operator(node)
            : type == "call"                             ? of_call(node)
            : type == "attribute" || type == "subscript" ? of_member(node)
            : type == "conditional_expression"           ? of_choice(node)
                                                         : anything();
  }
  return value.size() <= kLongestPythonValue ? value : anything();
}

std::string PythonValues::of_string(const Node& node) const {
  std::string value;
  for (const Node& part : node.children) {
    if (part.type == "string_content") {
      value += part.text;
    } else if (part.type == "interpolation") {
      std::string inner = of(part["expression"]);
      const Text form = part["format_specifier"].text;
      const bool pads = form.size() >= 3 && form.starts_with(":0") && is_digit(form[2]);
      if (pads && all_digits(inner)) {
        inner = fmt::format("{:0>{}}", inner, form[2] - '0');
      }
      value += form.empty() || pads ? inner : anything();
    }
  }
  return value;
}

std::string PythonValues::of_operator(const Node& node) const {
  const std::string left = of(node["left"]);
  const std::string right = of(node["right"]);
  const Text sign = node["operator"].text;
  const auto a = parse_real(left);
  const auto b = parse_real(right);
  if (const auto result = a && b ? apply(sign, *a, *b) : std::nullopt) {
    return number_text(*result);
  }
  if (a || b || (is_hole(left) && is_hole(right))) {
    return anything();
  }
  return sign == "+" ? left + right : sign == "/" ? joined_path(left, right) : anything();
}

std::string PythonValues::of_variable(const std::string& name, const std::string& absent) const {
  return known(name) ? call_.variable(name.c_str()).value_or(absent) : anything();
}

std::string PythonValues::of_setting(Text name, const std::string& absent) const {
  const Setting* setting =
      known(name) && !name.empty() ? settings_.find(setting_name(name)) : nullptr;
  return setting != nullptr && setting->rank > Rank::kLiteral ? setting->value : absent;
}

std::string PythonValues::of_call(const Node& node) const {
  const Text name = callee(node);
  const Node& function = node["function"];
  const bool has_first = !argument(node, 0).type.empty();
  if (listed("resolve absolute expanduser", name) && !has_first) {
    return of(function["object"]);
  }
  if (name == "cpu_count") {
    return hole(Hole::kNumber, name);
  }
  if (name == "field" || name == "Field") {
    return of(argument(node, std::nullopt, "default"));
  }
  if (function.text.ends_with("path.join") || name == "Path") {
    std::string path;
    for (const Node* part : node["arguments"].parts()) {
      path = joined_path(path, of(*part));
    }
    return path;
  }
  if (name == "getenv" || name == "get") {
    const std::string key = of(argument(node, 0));
    const std::string absent = of(argument(node, 1, "default"));
    return name == "getenv" || function.text.ends_with("environ.get") ? of_variable(key, absent)
                                                                      : of_setting(key, anything());
  }
  if (!has_first || (!listed(kSame, name) && name != "int" && name != "dirname")) {
    return anything();
  }
  const std::string first = of(argument(node, 0));
  if (name == "int") {
    return parse_real(first) ? number_text(std::trunc(*parse_real(first)))
                             : hole(Hole::kNumber, "");
  }
  return name == "dirname" && known(first) ? std::string(folder_name(first)) : first;
}

std::string PythonValues::of_member(const Node& node) const {
  if (node.type == "attribute") {
    const Text name = node["attribute"].text;
    if (name == "parent") {
      const std::string path = of(node["object"]);
      return known(path) ? std::string(folder_name(path)) : anything();
    }
    return of_setting(name, anything());
  }
  const Text whole = node["value"].text;
  const std::string key = of(node["subscript"]);
  if (whole.ends_with("argv")) {
    const auto place = static_cast<size_t>(parse_integer(key).value_or(0));
    return place >= 1 && place <= argv_.size() ? argv_[place - 1] : anything();
  }
  return whole.ends_with("environ") ? of_variable(key, anything()) : of_setting(key, anything());
}

/// Only the idiom `int(sys.argv[1]) if len(sys.argv) > 1 else 100`.
std::string PythonValues::of_choice(const Node& node) const {
  const auto parts = node.parts();
  if (parts.size() != 3 || !parts[1]->text.starts_with("len(sys.argv) > ")) {
    return anything();
  }
  const auto least = parse_integer(parts[1]->text.substr(parts[1]->text.rfind(' ') + 1));
  return !least ? anything() : of(*parts[std::ssize(argv_) >= *least ? 0 : 2]);
}

}  // namespace jobfit::script
