#include "service/original.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "script/measure.h"
#include "script/secrets.h"
#include "script/words.h"

namespace jobfit::service {
namespace {

namespace fs = std::filesystem;
constexpr std::string_view kGiveLine = "give it with --submit-line 'sbatch ...'";

bool lacks_secret(std::string_view text) {
  return text.find(script::kRemoved) != std::string_view::npos;
}

Result<script::CommandLine> command_line_of(const store::JobTexts& texts,
                                            const OriginalGiven& given) {
  script::Words words;
  if (given.submit_line) {
    TRY(script::add_words({*given.submit_line, 1}, words).within("--submit-line"));
  } else {
    // The stored script holds the text of --wrap.
    const std::string_view whole = texts.submit_line;
    const auto line = whole.substr(0, std::min(whole.find(" --wrap="), whole.find(" --wrap ")));
    if (lacks_secret(line)) {
      return fail("a secret was removed from its submit line: {}", kGiveLine);
    }
    const auto plain = split_words(line);
    words.texts.assign(plain.begin(), plain.end());
  }
  const bool named = !words.texts.empty() && fs::path(words.texts.front()).filename() == "sbatch";
  auto command_line = script::parse_command_line(std::span(words.texts).subspan(named ? 1 : 0));
  if (!command_line.ok() && !given.submit_line) {
    return fail("Slurm keeps its submit line without quotes, and it cannot be read so: {}",
                kGiveLine);
  }
  return command_line;
}

/// It may have been moved into the job's folder.
std::vector<fs::path> places_of(const script::CommandLine& command_line, const fs::path& folder) {
  if (!command_line.script_path || folder.empty()) {
    return {};
  }
  return {folder / *command_line.script_path,
          folder / fs::path(*command_line.script_path).filename()};
}

bool matches(std::string_view text, std::string_view stored) {
  return trim(script::without_secrets(text)) == trim(stored);
}

/// With no stored script to compare it with, it must not have been written since the submission.
std::optional<std::string> unchanged_file(const fs::path& path, const Job& job,
                                          std::string_view stored) {
  struct stat facts {};
  if (stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) {
    return std::nullopt;
  }
  const auto text = read_file(path, script::kMaxScriptBytes);
  const bool same = text.ok() && (stored.empty() ? Time(Seconds(facts.st_mtime)) <= job.submit
                                                 : matches(*text, stored));
  return same ? std::optional(*text) : std::nullopt;
}

}  // namespace

Result<script::Original> find_original(const Job& job, const store::JobTexts& texts,
                                       const OriginalGiven& given,
                                       std::vector<std::string>& warnings) {
  TRY_ASSIGN(const script::CommandLine command_line, command_line_of(texts, given));
  const std::string stored = script::without_watcher(texts.script.value_or(""));
  const std::vector<fs::path> places = places_of(command_line, texts.work_dir);
  std::optional<std::string> text;
  if (given.script_path) {
    TRY_ASSIGN(text, read_file(*given.script_path, script::kMaxScriptBytes));
    if (!stored.empty() && !matches(*text, stored)) {
      warnings.push_back(fmt::format("{} is not quite the script that the job ran",
                                     printable(*given.script_path)));
    }
  }
  for (const fs::path& path : places) {
    text = text ? text : unchanged_file(path, job, stored);
  }
  if (!text && (stored.empty() || lacks_secret(stored))) {
    return fail("{}, and its file is gone or has changed: name it with --script FILE",
                stored.empty() ? "the store has no script of it"
                               : "a secret was removed from its stored script");
  }
  if (given.script_path && lacks_secret(*text) && lacks_secret(stored)) {
    return fail("{} has {} in place of a secret: name the real script",
                printable(*given.script_path), script::kRemoved);
  }
  if (!given.submit_line && !command_line.script_arguments.empty()) {
    // An option's value with a space in it makes its second word look like the script.
    const fs::path name = fs::path(command_line.script_path.value_or("")).filename();
    std::error_code ignored;
    if (name != job.request.name && name != fs::path(given.script_path.value_or("")).filename() &&
        std::ranges::none_of(places,
                             [&](auto& path) { return fs::is_regular_file(path, ignored); })) {
      return fail("Slurm keeps its submit line without quotes, and {} may not be its script: {}",
                  quote(name.string()), kGiveLine);
    }
    warnings.emplace_back(
        "Slurm keeps a script's arguments without their quotes: check them in submit.sh");
  }
  TRY_ASSIGN(script::Original original, script::read_original(text.value_or(stored), command_line));
  if (!array_of(job.id).empty() && original.submission.array_elements == 0) {
    return fail("it is an element of an array whose range is not recorded: {}", kGiveLine);
  }
  if (job.request.gpus > 0 && original.submission.request.gpus <= 0) {
    return fail("the option that asked for its GPUs is not recorded: {}", kGiveLine);
  }
  original.id = job.id;
  original.name = job.request.name;
  original.work_dir = texts.work_dir;
  // It may have come from SBATCH_ACCOUNT.
  if (original.submission.find("account") == nullptr && !job.request.account.empty()) {
    original.submission.options.push_back({"account", job.request.account});
  }
  // A launcher's arguments are taken for names of programs, and a server is told those.
  const std::string& real = text.value_or(stored);
  const std::string cleaned = script::without_secrets(real);
  const auto drop_secrets = [&](std::vector<Stage>& stages) {
    for (Stage& stage : stages) {
      std::erase_if(stage.names, [&](const std::string& name) {
        return cleaned.find(name) == std::string::npos && real.find(name) != std::string::npos;
      });
    }
  };
  for (Statement& statement : original.pieces.outline.statements) {
    drop_secrets(statement.programs);
  }
  for (Pipeline& pipe : original.pieces.outline.pipes) {
    drop_secrets(pipe.stages);
  }
  return original;
}

}  // namespace jobfit::service
