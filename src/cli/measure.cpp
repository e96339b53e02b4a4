#include "cli/measure.h"

#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "base/text.h"
#include "script/measure.h"
#include "service/settings.h"

namespace jobfit::cli {
namespace {

namespace fs = std::filesystem;

script::Watcher this_program() {
  std::error_code error;
  const fs::path path = fs::read_symlink("/proc/self/exe", error);
  return {error ? "jobfit" : path.string(), service::data_home().value_or("")};
}

}  // namespace

Result<std::string> MeasuredCopy::save(const std::string& name, std::string_view text) {
  std::error_code error;
  std::string folder =
      fs::absolute(environment_value("TMPDIR").value_or("/tmp"), error) / "jobfit-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    return fail("cannot make a folder in $TMPDIR: {}", system_error_text());
  }
  folder_ = folder;
  // sbatch names a job after its file.
  const fs::path original = fs::absolute(name, error);
  const fs::path home = fs::canonical(original.parent_path(), error);
  const std::string path =
      fmt::format("{}{}{}", folder, script::kCopyFolder, (home / original.filename()).string());
  fs::create_directories(fs::path(path).parent_path(), error);
  TRY_ASSIGN(const File file, File::create(path));
  TRY(file.write(text));
  return path;
}

Status MeasuredCopy::arrange(const script::CommandLine& command_line,
                             std::vector<std::string>& words, std::optional<std::string>& piped) {
  const script::Watcher watcher = this_program();
  if (const auto& name = command_line.script_path) {
    // What is read from a pipe would be lost to sbatch.
    if (std::error_code error; !fs::is_regular_file(*name, error)) {
      return fail("{} is not the path of a plain file", printable(*name));
    }
    TRY_ASSIGN(const std::string text,
               read_file(*name == "-" ? "./-" : *name, script::kMaxScriptBytes));
    TRY_ASSIGN(const std::string measured, script::measured_script(text, watcher));
    TRY_ASSIGN(words[words.size() - command_line.script_arguments.size() - 1],
               save(*name, measured));
    return {};
  }
  for (size_t part = command_line.components.size(); part-- > 0;) {
    const auto& options = command_line.components[part];
    const auto wrap =
        std::ranges::find(options.rbegin(), options.rend(), "wrap", &script::Option::name);
    if (wrap != options.rend()) {
      TRY_ASSIGN(const std::string measured,
                 script::measured_commands(wrap->value.value_or(""), watcher));
      words.insert(words.begin() + static_cast<ptrdiff_t>(command_line.option_ends[part]),
                   "--wrap=" + measured);
      return {};
    }
  }
  TRY_ASSIGN(piped, script::measured_script(piped.value_or(""), watcher));
  return {};
}

void MeasuredCopy::remove() {
  if (std::error_code ignored; !folder_.empty()) {
    fs::remove_all(std::exchange(folder_, {}), ignored);
  }
}

}  // namespace jobfit::cli
