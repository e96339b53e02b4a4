#include "service/submit_line.h"

#include <algorithm>

#include "base/text.h"
#include "script/measure.h"

namespace jobfit::service {
namespace {

/// The command of a script that sbatch made for --wrap.
Text wrapped_in(const std::optional<std::string>& script) {
  constexpr Text kMark = "created by sbatch --wrap.\n";
  const size_t mark = script ? script->find(kMark) : Text::npos;
  return mark == Text::npos ? "" : trim(Text(*script).substr(mark + kMark.size()));
}

/// Splits at spaces, but for those within one of `wholes`.
std::vector<std::string> words_of(Text line, std::span<const Text> wholes) {
  std::vector<std::string> words(1);
  while (!line.empty()) {
    const bool starts = words.back().empty() || words.back().ends_with('=');
    const auto whole = std::ranges::find_if(
        wholes, [&](Text each) { return starts && !each.empty() && line.starts_with(each); });
    const Text piece = whole != wholes.end() ? *whole : line.substr(0, 1);
    if (piece != " ") {
      words.back() += piece;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
    line.remove_prefix(piece.size());
  }
  std::erase(words, "");
  return words;
}

/// A word with a control character in it is written with bash's escapes, which are printable()'s.
std::string shown_word(Text word) {
  if (printable(word) == word) {
    return shell_word(word);
  }
  std::string escaped;
  for (const char c : word) {
    escaped.append(c == '\\' || c == '\'' ? 1 : 0, '\\') += c;
  }
  return "$'" + printable(escaped) + "'";
}

std::string name_of_option(std::span<const std::string> words) {
  const auto parsed = script::parse_command_line(words);
  return parsed.ok() && !parsed->components.front().empty() ? parsed->components.front().back().name
                                                            : "";
}

}  // namespace

std::optional<SubmitLine> read_submit_line(const JobRecord& record) {
  const std::optional plain = script::without_watcher(record.texts.script.value_or(""));
  const Text wrapped = wrapped_in(plain);
  auto words =
      words_of(record.texts.submit_line,
               std::array<Text, 3>{wrapped, record.texts.work_dir, record.job.request.name});
  if (words.empty() || !('/' + words.front()).ends_with("/sbatch")) {
    return std::nullopt;
  }
  words.erase(words.begin());
  auto parsed = script::parse_command_line(words);
  if (!parsed.ok() || (parsed->wraps() && parsed->script_path)) {
    return std::nullopt;
  }
  return SubmitLine{std::move(words), *std::move(parsed)};
}

std::optional<script::Submission> written_options(const JobRecord& record, Text script) {
  const auto line = read_submit_line(record);
  const auto components = script::resolve(line ? line->parsed : script::CommandLine(),
                                          script.empty() ? "#!/bin/sh\n" : script,
                                          [](const char*) { return std::optional<std::string>(); });
  return components.ok() ? std::optional(components->front()) : std::nullopt;
}

std::string submit_again(const JobRecord& record, std::span<const std::string> flags) {
  const auto line = read_submit_line(record);
  if (!line || record.job.id.find('+') != std::string::npos ||
      (!line->parsed.script_path && !line->parsed.wraps())) {
    return "";
  }
  // The jobs that it waited for are gone, and Slurm refuses a dependency on those.
  std::vector<std::string> replaced = {"dependency"};
  for (const std::string& flag : flags) {
    replaced.push_back(name_of_option({&flag, 1}));
  }
  std::vector<std::string> words = {"sbatch"};
  bool moves = false;
  std::span<const std::string> rest(line->arguments);
  for (size_t length = 0; (length = std::min(script::option_length(rest), rest.size())) > 0;
       rest = rest.subspan(length)) {
    const std::string name = name_of_option(rest.first(length));
    moves = moves || name == "chdir";
    if (std::ranges::count(replaced, name) == 0) {
      words.insert(words.end(), rest.begin(), rest.begin() + static_cast<ptrdiff_t>(length));
    }
  }
  words.insert(words.end(), flags.begin(), flags.end());
  words.insert(words.end(), rest.begin(), rest.end());
  std::ranges::transform(words, words.begin(), shown_word);
  // With --chdir, the folder that it was submitted from is not known.
  const std::string& folder = record.texts.work_dir;
  return (moves || folder.empty() ? "" : fmt::format("cd {} && ", shown_word(folder))) +
         join(words, " ");
}

}  // namespace jobfit::service
