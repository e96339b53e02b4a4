#include "script/rewrite.h"

#include <algorithm>

#include "base/diff.h"
#include "base/text.h"

namespace jobfit::script {
namespace {

const Option* in_script(const Submission& submission, std::string_view name) {
  const auto& options = submission.options;
  const auto found = std::find_if(options.rbegin(), options.rend(), [&](const Option& option) {
    return option.name == name && option.origin == Origin::kScript;
  });
  return found == options.rend() ? nullptr : &*found;
}

}  // namespace

Rewritten rewrite(std::string_view text, std::string_view path, const Submission& submission,
                  std::span<const std::string> flags) {
  Rewritten result;
  std::vector<EditedLine> lines = lines_of(text);
  const auto is_sbatch_line = [&](const Option& option) {
    return option.origin == Origin::kScript && lines[option.line - 1].old.starts_with("#SBATCH");
  };
  // New lines follow the last directive, and so outrank all that came before.
  size_t last = 0;
  for (const Option& option : submission.options) {
    last = is_sbatch_line(option) ? std::max<size_t>(last, option.line - 1) : last;
  }
  while (last + 1 < lines.size() && lines[last + 1].old.starts_with("#SBATCH")) {
    ++last;
  }
  std::vector<std::pair<const Option*, std::string>> replacements;
  for (const std::string& flag : flags) {
    std::string_view value = std::string_view(flag).substr(2);
    const std::string_view name = take_until(value, '=');
    const Option* option = in_script(submission, name);
    if (option != nullptr && !is_sbatch_line(*option)) {
      result.warnings.push_back(fmt::format("line {} is not an #SBATCH line: put {} there yourself",
                                            option->line, printable(flag)));
      continue;
    }
    if (const Option* in_force = submission.find(name); in_force != nullptr && in_force != option) {
      result.warnings.push_back(fmt::format(
          "--{} in the {} outranks the script: drop it, or the change has no effect", name,
          in_force->origin == Origin::kEnvironment ? "environment" : "command line"));
    }
    if (option == nullptr || option->length == 0) {
      lines[last].added_after.push_back(fmt::format("#SBATCH {}\n", flag));
      lines[last].now += lines[last].now.ends_with('\n') ? "" : "\n";
      continue;
    }
    const std::string_view written = text.substr(option->offset, option->length);
    const std::string& old = *option->value;
    replacements.emplace_back(
        option, written.ends_with(old)
                    ? fmt::format("{}{}", written.substr(0, written.size() - old.size()), value)
                    : flag);
  }
  // From the right, so that the offsets of the rest still hold.
  std::ranges::sort(replacements, std::greater(), [](auto& each) { return each.first->offset; });
  for (const auto& [option, replacement] : replacements) {
    EditedLine& line = lines[option->line - 1];
    line.now.replace(option->offset - (line.old.data() - text.data()), option->length, replacement);
  }
  for (const EditedLine& line : lines) {
    result.text += line.now + join(line.added_after, "");
  }
  result.diff = diff_of(lines, path);
  return result;
}

}  // namespace jobfit::script
