#include "cli/output_file.h"

#include <filesystem>
#include "base/text.h"

namespace jobfit::cli {

Status check_output(const Invocation& call, const std::string& path) {
  if (path.ends_with(".gz")) {
    return misuse(
        "{} would not be compressed: name a plain file, or write to - and pipe it to gzip",
        printable(path));
  }
  std::vector<std::string> inputs = call.arguments.operands;
  inputs.push_back(call.settings.db);
  for (const std::string& input : inputs) {
    if (std::error_code error; std::filesystem::equivalent(path, input, error)) {
      return misuse("{} is being read from: name another file to write", printable(path));
    }
  }
  return {};
}

Result<File> create_output(const Invocation& call, const std::string& path) {
  TRY(check_output(call, path));
  return File::create(path);
}

}  // namespace jobfit::cli
