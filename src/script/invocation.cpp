#include "script/invocation.h"

#include <algorithm>

#include "base/text.h"
#include "script/holes.h"
#include "script/letters.h"

namespace jobfit::script {
namespace {

constexpr size_t kMostSettingsFiles = 8;
constexpr size_t kLongestSetting = 4096;
/// With more, they are a list of like things, and only their sum matters.
constexpr size_t kMostInputFigures = 4;
/// A JSON file that is larger, and that no name calls settings, is data.
constexpr int64_t kLargestUnnamedJson = 4 * kKiB;

bool is_nameable(std::string_view name) {
  return name.size() <= 40 && is_made_of(name, "_-.@ ");
}

bool is_operand(const Setting& setting) {
  return setting.name.starts_with("arg") && all_digits(setting.name.substr(3));
}

}  // namespace

Invocation::Invocation(Survey& survey, const Call& call, std::string prefix)
    : survey_(survey), call_(call), prefix_(std::move(prefix)) {}

void Invocation::add(Setting setting) {
  if (setting.value.size() <= kLongestSetting && survey_.spend(1)) {
    Rank& rank = ranks_.try_emplace(setting.name, setting.rank).first->second;
    rank = std::max(rank, setting.rank);
    settings_.push_back(std::move(setting));
  }
}

bool Invocation::in_force(const Setting& setting) const {
  return setting.name.empty() || ranks_.find(setting.name)->second == setting.rank;
}

const Setting* Invocation::find(std::string_view name) const {
  if (!ranks_.contains(name)) {
    return nullptr;
  }
  return &*std::find_if(settings_.rbegin(), settings_.rend(), [&](const Setting& setting) {
    return setting.name == name && in_force(setting);
  });
}

bool Invocation::is_written(const std::string& word) const {
  return std::ranges::any_of(settings_, [&](const Setting& setting) {
    return setting.role == Role::kOutput && setting.value == word;
  });
}

bool Invocation::has_output() const {
  const auto is_result = [](std::string_view path) {
    return path.find("log") == std::string_view::npos && !path.starts_with("/dev/") &&
           !path.ends_with(".err") && !path.ends_with(".out");
  };
  return std::ranges::any_of(call_.output_files, is_result) ||
         std::ranges::any_of(settings_, [&](const Setting& setting) {
           return setting.role == Role::kOutput &&
                  listed("o out output outfile outdir", setting_name(setting.name));
         });
}

bool Invocation::read_settings_file(const Setting& setting) {
  const std::string path = survey_.locate(call_.folder, setting.value);
  const bool named = !path.ends_with(".json") || names_settings(setting.name) ||
                     names_settings(base_name(path)) ||
                     names_settings(base_name(folder_name(path)));
  const bool may_be = setting.name.empty() || is_operand(setting) || setting.role == Role::kValue;
  if ((!named && (!may_be || survey_.sources.files.facts(path).size > kLargestUnnamedJson)) ||
      settings_files_.contains(path) || settings_files_.size() == kMostSettingsFiles) {
    return false;
  }
  const std::string* text = survey_.text_of(path);
  if (text == nullptr) {
    return false;
  }
  const auto [place, added] = survey_.sources.settings.try_emplace(path + '\n' + *text);
  if (added) {
    place->second = parse_settings(path, *text);
  }
  if (!place->second) {
    if (named) {
      survey_.gap(call_.spot,
                  fmt::format("{} holds no settings that can be read", quote(setting.value)));
    }
    return false;
  }
  settings_files_.insert(path);
  survey_.ledger.code.insert(path);
  for (const auto& [key, value] : *place->second) {
    const std::string name = setting_name(key);
    const Role role = role_of(key) == Role::kOutput ? Role::kOutput : role_of(name);
    // A file of settings may well have sections that this run does not use.
    add({name, value, role == Role::kInput ? Role::kGuess : role, Rank::kFile,
         !names_free_text(key) && !survey_.is_secret(fmt::format("{}=x", key))});
  }
  return true;
}

bool Invocation::read_settings_files() {
  bool any = false;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows
  for (size_t at = 0; at < settings_.size() && survey_.spend(0); ++at) {
    if (has_settings_ending(settings_[at].value) && in_force(settings_[at]) &&
        !is_written(settings_[at].value) && !looks_like_output(settings_[at].value)) {
      any = read_settings_file(Setting(settings_[at])) || any;
    }
  }
  return any;
}

void Invocation::add_mark(const std::string& text) {
  const std::string mark = fmt::format("{} {}", prefix_, text);
  if (!minor) {
    survey_.add_mark(mark);
  } else if (!survey_.is_secret(mark)) {
    survey_.minor.marks.insert(mark);
  }
}

bool Invocation::add_number(const Setting& setting) {
  const std::string& value = setting.value;
  const auto number = parse_amount(value);
  // With or without a unit.
  const bool hidden_number = has(value, Hole::kNumber) && value.size() <= kHoleSize + 1;
  const bool hidden = is_hole(value) && has(value, Hole::kAnything) && !is_operand(setting) &&
                      (setting.role == Role::kValue || setting.role == Role::kPlain);
  if (!number && !hidden_number && !hidden) {
    return false;
  }
  if (names_no_size(setting.name)) {
    return true;
  }
  const std::string name = fmt::format("{} {}", prefix_, setting.name);
  if ((!number || !survey_.is_secret(fmt::format("{} {}", name, value))) &&
      is_nameable(setting.name)) {
    Survey::add_figure(minor ? survey_.minor : survey_.traits, name, number);
  }
  return !hidden || setting.role == Role::kPlain || names_size(setting.name) ||
         setting.rank != Rank::kCommandLine;
}

void Invocation::add_word(const Setting& setting) {
  const std::string& value = setting.value;
  if (!is_nameable(setting.name) || listed("false False no off None null", value) ||
      (setting.name.size() > 2 && !setting.name.starts_with("--") && setting.name[0] == '-' &&
       !is_plain_word(setting.name))) {
    return;
  }
  if (listed("true True yes on", value)) {
    add_mark(setting.name);
  } else if (setting.shown && is_plain_word(value) && !names_free_text(setting.name) &&
             (!names_no_size(setting.name) || setting.name.ends_with("device")) &&
             !survey_.is_secret(fmt::format("{} {} {}", prefix_, setting.name, value))) {
    add_mark(fmt::format("{}={}", setting.name, value));
  }
}

std::optional<Inputs> Invocation::input(const Setting& setting) {
  const std::string& value = setting.value;
  const bool spelt = looks_like_path(value) || !known(value);
  if (setting.role == Role::kPlain || (setting.role == Role::kValue && !spelt) || value == "true" ||
      (setting.role != Role::kInput && setting.role != Role::kIndex && looks_like_output(value) &&
       !setting.name.empty() && !same_letters(setting.name, "-i") && !has_output())) {
    return std::nullopt;
  }
  Call call = call_;
  call.spot = setting.spot.value_or(call_.spot);
  auto found = survey_.input(call, value, setting.role);
  if (!found && doubts_missing && !named_a_file_ && is_operand(setting) && looks_like_path(value) &&
      survey_.surely_missing(call, survey_.locate(call.folder, value))) {
    found = Inputs{.unknown = true};
  }
  named_a_file_ = named_a_file_ || found;
  return found;
}

bool Invocation::finish() {
  std::erase_if(settings_, [&](const Setting& setting) {
    return !in_force(setting) ||
           (!setting.name.empty() && survey_.is_secret(fmt::format("{}=x", setting.name)));
  });
  // The nearest to the user come first, should there be too many to keep.
  std::ranges::stable_sort(settings_, std::greater(), &Setting::rank);
  std::vector<std::string> outputs = call_.output_files;
  std::vector<const Setting*> others;
  for (const Setting& setting : settings_) {
    const bool is_file =
        setting.name.empty() || (is_operand(setting) && setting.role == Role::kInput);
    if (setting.role == Role::kText || (!is_file && add_number(setting))) {
      continue;
    }
    if (setting.role != Role::kOutput || setting.value == "true") {
      others.push_back(&setting);
    } else if (outputs.push_back(setting.value); needs_folders && setting.name != "-T") {
      survey_.check_output_folder(call_, setting.value);
    }
  }
  // As in sort -o a a. With more inputs, a pattern has matched what an earlier run wrote.
  const bool in_place =
      needs_folders && std::ranges::count(others, Role::kInput, &Setting::role) == 1;
  for (const std::string& output : in_place ? call_.output_files : outputs) {
    survey_.wrote(call_, output);
  }

  std::vector<Inputs> read;
  std::set<std::string> seen(outputs.begin(), in_place ? outputs.begin() : outputs.end());
  for (const Setting* setting : others) {
    if (looks_like_path(setting->value) && !seen.insert(setting->value).second) {
      continue;
    }
    if (settings_files_.contains(survey_.locate(call_.folder, setting->value))) {
      named_a_file_ = true;
    } else if (auto found = input(*setting)) {
      read.push_back(*std::move(found));
    } else if (const bool may_be_file =
                   setting->role == Role::kGuess && survey_.sources.files.blind();
               !setting->name.empty() && (setting->value == "true" || !may_be_file)) {
      add_word(*setting);
    }
  }
  if (auto found = survey_.input(call_, call_.input_file, Role::kInput)) {
    read.push_back(*std::move(found));
  }
  for (size_t at = 0; at < read.size(); ++at) {
    survey_.inputs[Traits::kInput].add(read[at]);
    if (!minor && read.size() > 1 && read.size() <= kMostInputFigures) {
      survey_.inputs[fmt::format("{} input{}", prefix_, at + 1)].add(read[at]);
    }
  }

  const auto& all = survey_.inputs[Traits::kInput].paths;
  for (const std::string& output : outputs) {
    survey_.wrote(call_, output);
    const std::string path = path_from(call_.folder, output);
    const auto next = all.lower_bound(path + '.');
    const bool holds_input =
        next != all.end() && (next->starts_with(path + '.') || next->starts_with(path + '/'));
    if (survey_.ledger.written.contains(path) && !holds_input) {
      survey_.ledger.stems.insert(path);
    }
  }
  return !read.empty();
}

}  // namespace jobfit::script
