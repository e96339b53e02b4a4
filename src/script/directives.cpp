#include "script/directives.h"

#include <optional>

#include "base/text.h"
#include "script/values.h"
#include "script/words.h"

namespace jobfit::script {
namespace {

// The mark must start the line, but no space need follow it. sbatch only warns of "#SLURM".
std::optional<Line> directive_in(const Line& line) {
  for (const std::string_view mark : {"#SBATCH", "#SLURM"}) {
    if (line.text.starts_with(mark)) {
      return line.after(mark);
    }
  }
  return std::nullopt;
}

bool is_command(const Line& line) {
  const std::string_view text = trim(line.text);
  return !text.empty() && text.front() != '#';
}

bool is_separator(std::string_view word) {
  return same_letters(word, "hetjob") || same_letters(word, "packjob");
}

bool starts_component(const Line& directive) {
  const std::string_view text = trim(directive.text);
  return is_separator(text.substr(0, text.find_first_of(" \t#")));
}

// An unquoted separator after other words starts no component, but still ends the line.
Status add_directive(const Line& directive, Words& words) {
  const size_t first = words.texts.size();
  TRY(add_words(directive, words));
  for (size_t at = first; at < words.texts.size(); ++at) {
    const Place place = words.places[at];
    if (is_separator(words.texts[at]) && place.end - place.begin == words.texts[at].size()) {
      words.texts.resize(at);
      words.places.resize(at);
    }
  }
  return {};
}

}  // namespace

Status check_script(std::string_view text) {
  if (text.size() > kMaxScriptBytes) {
    return fail("the script is larger than the {} that sbatch takes",
                format_size(Bytes(kMaxScriptBytes)));
  }
  if (trim(text).empty()) {
    return fail("the script is empty");
  }
  if (text.starts_with("\xEF\xBB\xBF")) {
    return fail("line 1: sbatch refuses the byte order mark before #!: save the script without it");
  }
  if (!text.starts_with("#!")) {
    return fail("line 1: a batch script must start with #! and an interpreter, as in #!/bin/bash");
  }
  if (const size_t at = text.find('\0'); at != std::string_view::npos) {
    return fail("line {}: sbatch refuses a script that holds a NUL byte", line_at(text, at));
  }
  if (const size_t at = text.find("\r\n"); at != std::string_view::npos) {
    return fail("line {}: sbatch refuses DOS line ends (\\r\\n): run dos2unix on the script",
                line_at(text, at));
  }
  return {};
}

Status check_values(const std::vector<Option>& options) {
  for (const Option& option : options) {
    TRY(check_value(option).within(line_name(option.line)));
  }
  return {};
}

Result<std::vector<std::vector<Option>>> read_directives(std::string_view text) {
  std::vector<Words> words(1);
  for (Line line; next_line(text, line) && !is_command(line);) {
    const auto directive = directive_in(line);
    if (!directive) {
      continue;
    }
    if (!starts_component(*directive)) {
      TRY(add_directive(*directive, words.back()));
    } else if (words.size() < kMaxComponents) {
      words.emplace_back();
    } else {
      return fail("line {}: a job has at most {} components", line.number, kMaxComponents);
    }
  }
  std::vector<std::vector<Option>> components;
  for (const Words& component : words) {
    TRY_ASSIGN(auto options, read_options(component, sbatch_options()));
    TRY(check_values(options));
    components.push_back(std::move(options));
  }
  return components;
}

}  // namespace jobfit::script
