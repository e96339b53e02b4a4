#include "script/command_name.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "script/files.h"

namespace jobfit::script {
namespace {

bool is_interpreter(std::string_view program) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"sh", "bash", "dash", "ksh", "zsh", "csh", "tcsh", "fish",
                                       "python", "perl", "ruby", "Rscript", "julia", "node"});
  const std::string_view name = base_name(program);
  return std::ranges::count(kNames, name.substr(0, name.find_last_not_of("0123456789.") + 1)) > 0;
}

std::string name_of_script(const std::string& path, std::string_view text,
                           const Environment& environment) {
  const auto job = resolve({.script_path = path}, text, environment);
  return job.ok() ? job->front().request.name : clean_text(base_name(path));
}

}  // namespace

std::string command_name(std::span<const std::string> words, const FileStart& read,
                         const Environment& environment) {
  const std::string& program = words.front();
  if (!is_interpreter(program)) {
    return name_of_script(program, read(program).value_or(""), environment);
  }
  for (const std::string& word : words.subspan(1)) {
    // The code is given in place, and any file after it is its data.
    if (word == "-c" || word == "-m" || word == "-") {
      break;
    }
    if (const auto text = word.starts_with('-') ? std::nullopt : read(word)) {
      return name_of_script(word, *text, environment);
    }
  }
  return clean_text(base_name(program));
}

}  // namespace jobfit::script
