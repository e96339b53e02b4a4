#pragma once

#include <unistd.h>

#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/process.h"
#include "support/expect.h"

/// Leaves a test that cannot run here. Under JOBFIT_NO_SKIP=1 that is a failure.
#define SKIP_OR_FAIL(why)                                                 \
  ASSERT_NE(::jobfit::environment_value("JOBFIT_NO_SKIP"), "1") << (why); \
  GTEST_SKIP() << (why)

namespace jobfit {

using Words = std::vector<std::string>;

struct Outcome {
  /// The exit code, or 128 and the signal's number.
  int code = 0;
  std::string out;
  std::string err;
};

/// Empty if there is no such file.
inline std::string contents_of(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

inline pid_t start_command(const Words& words, std::string_view input, int out, int err) {
  const File in = must(File::scratch());
  must(in.write(input));
  lseek(in.descriptor(), 0, SEEK_SET);
  return must(
      start_process({.words = words, .input = in.descriptor(), .output = out, .errors = err}));
}

/// The streams are files, not pipes, so a daemon that the command leaves behind holds nothing up.
inline Outcome run_command(const Words& words, std::string_view input = "") {
  const File out = must(File::scratch());
  const File err = must(File::scratch());
  const int status = wait_for(start_command(words, input, out.descriptor(), err.descriptor()));
  const auto text = [](const File& file) {
    return contents_of("/proc/self/fd/" + std::to_string(file.descriptor()));
  };
  return {exit_code_of(status), text(out), text(err)};
}

/// What a command that must succeed printed.
inline std::string output_of(const Outcome& outcome) {
  if (outcome.code != 0) {
    throw std::runtime_error("exit " + std::to_string(outcome.code) + ": " + outcome.err);
  }
  return outcome.out;
}

}  // namespace jobfit
