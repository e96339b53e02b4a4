#include "base/exec.h"

#include <cerrno>

#include "base/file.h"
#include "base/text.h"

namespace jobfit {

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) {
    pointers.push_back(const_cast<char*>(word.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

Error cannot_run(std::string_view program) {
  const bool searched = errno == ENOENT && program.find('/') == std::string_view::npos;
  const std::string why = searched ? "it is not in PATH" : system_error_text();
  return fail("cannot run {}: {}", printable(program), why);
}

}  // namespace jobfit
