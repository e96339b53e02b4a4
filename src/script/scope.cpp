#include "script/scope.h"

#include "base/text.h"
#include "script/holes.h"

namespace jobfit::script {

Scope::Values Scope::values(Text name) const {
  if (name == "@" || name == "*") {
    return arguments.value_or(Values{anything("@")});
  }
  if (name == "#") {
    return {arguments ? std::to_string(arguments->size()) : hole(Hole::kNumber, name)};
  }
  if (name == "0" || name == "BASH_SOURCE") {
    return {script};
  }
  if (all_digits(name)) {
    const auto place = static_cast<size_t>(parse_integer(name).value_or(0));
    return !arguments                                 ? Values{anything(name)}
           : place >= 1 && place <= arguments->size() ? Values{(*arguments)[place - 1]}
                                                      : Values();
  }
  if (name == "PWD") {
    return {folder};
  }
  if (const auto found = variables.find(name); found != variables.end()) {
    return found->second;
  }
  const auto outer = (*inherited)(std::string(name).c_str());
  return outer ? Values{*outer} : Values();
}

std::optional<std::string> Scope::value(Text name) const {
  Values all = values(name);
  return all.empty() ? std::nullopt : std::optional(std::move(all.front()));
}

void Scope::set(Text name, std::string value) {
  variables[std::string(name)] = {std::move(value)};
}

void Scope::blend(const Scope& other) {
  for (const auto& [name, unused] : other.variables) {
    variables.try_emplace(name, values(name));
  }
  for (auto& [name, mine] : variables) {
    if (const Values theirs = other.values(name); mine != theirs) {
      const auto is_number = [](const Values& all) {
        return all.size() == 1 &&
               (parse_real(all[0]) || (is_hole(all[0]) && has(all[0], Hole::kNumber)));
      };
      mine = {
          hole(is_number(mine) && is_number(theirs) ? Hole::kNumber : Hole::kAnything, name + '?')};
    }
  }
  arguments = arguments == other.arguments ? arguments : std::nullopt;
  folder = folder == other.folder ? folder : '/' + anything("PWD");
}

size_t Scope::weight() const {
  size_t bytes = 0;
  const auto add = [&](const Values& all) {
    bytes += 64;
    for (const std::string& each : all) {
      bytes += 32 + each.size();
    }
  };
  for (const auto& [name, all] : variables) {
    add(all);
  }
  if (arguments) {
    add(*arguments);
  }
  return bytes / 1024;
}

}  // namespace jobfit::script
