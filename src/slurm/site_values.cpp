#include "slurm/site_values.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "formats/site_values.h"
#include "formats/tres.h"

namespace jobfit::slurm {
namespace {

/// Slurm takes a resource's kind in any case, and keeps that of what follows the '/'.
std::string resource_name(std::string_view text) {
  std::string name = clean_text(text);
  for (size_t i = 0; i < name.size() && name[i] != '/'; ++i) {
    name[i] = is_letter(name[i]) ? static_cast<char>(to_upper(name[i]) + 'a' - 'A') : name[i];
  }
  return name;
}

/// `combine` is given each number and the multiple that its suffix stands for.
Result<Amounts> parse_list(std::string_view text, double (*combine)(double, double)) {
  Amounts amounts;
  const auto add = [&](std::string_view key, std::string_view value) -> Status {
    const std::string name = resource_name(key);
    const auto multiple = value.empty() ? std::nullopt : size_multiple(value.back());
    const auto number = parse_real(value.substr(0, value.size() - (multiple ? 1 : 0)));
    if (!number || *number < 0) {
      return fail("not a number");
    }
    amounts[name] = combine(*number, amount(multiple.value_or(name == "mem" ? kMiB : 1)));
    return {};
  };
  TRY(formats::for_each_tres(is_unset(text) ? "" : text, add).within(quote(text)));
  return amounts;
}

}  // namespace

bool is_unset(std::string_view text) {
  constexpr auto kWords = std::to_array<std::string_view>({"", "(null)", "N/A", "NONE"});
  return std::ranges::count(kWords, text) > 0 || formats::is_unlimited(text);
}

Names parse_names(std::string_view text) {
  Names names;
  // Not is_unset: a QoS may be named "unlimited".
  for (const auto name : split(text == "(null)" || text == "ALL" ? "" : text, ',')) {
    if (!name.empty()) {
      names.push_back(clean_text(name));
    }
  }
  return names;
}

Result<std::optional<int64_t>> parse_count(std::string_view text) {
  const auto count = parse_integer(text);
  if (!is_unset(text) && (count < 0 || count > int64_t{1} << 32)) {
    return fail("{} is not a count", quote(text));
  }
  return count;
}

Result<std::optional<Seconds>> parse_limit(std::string_view text) {
  return is_unset(text) ? std::nullopt : formats::parse_site_time(text);
}

Result<Amounts> parse_amounts(std::string_view text) {
  return parse_list(text,
                    [](double number, double unit) { return amount(to_bytes(number * unit)); });
}

Result<Amounts> parse_weights(std::string_view text) {
  return parse_list(text, [](double number, double unit) { return number / unit; });
}

bool preempts(std::string_view mode) {
  return std::ranges::any_of(split(mode, ','), [](std::string_view each) {
    return same_letters(each, "CANCEL") || same_letters(each, "REQUEUE") ||
           same_letters(each, "SUSPEND");
  });
}

}  // namespace jobfit::slurm
