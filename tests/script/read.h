#pragma once

#include <sys/stat.h>

#include "script/reading.h"
#include "script/submit.h"
#include "support/command.h"
#include "support/scratch.h"

namespace jobfit::script {

/// Works in an empty folder, with a PATH that has only python3.
class ReadingTest : public testing::Test {
 protected:
  static constexpr Millis kPatience{30'000};

  ReadingTest() {
    std::filesystem::current_path(scratch.path(""));
    program("tools/python3", "");
  }
  ~ReadingTest() override { std::filesystem::current_path(before_); }

  void write(const std::string& name, std::string_view text) const {
    std::filesystem::create_directories(std::filesystem::path(scratch.path(name)).parent_path());
    scratch.write(name, text);
  }
  void file(const std::string& name, size_t size) const { write(name, std::string(size, 'x')); }
  void program(const std::string& name, std::string_view text) const {
    write(name, text);
    chmod(name.c_str(), 0755);
  }
  static std::string fixture(const std::string& name) {
    return contents_of(JOBFIT_SOURCE_DIR "/tests/fixtures/scripts/" + name);
  }

  [[nodiscard]] Environment environment() const {
    return [this](const char* name) {
      return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
    };
  }

  [[nodiscard]] Reading read_text(const std::string& text,
                                  const std::vector<std::string>& arguments,
                                  Millis patience = kPatience) const {
    const auto command_line = parse_command_line(arguments);
    const auto jobs = resolve(*command_line, text, environment());
    return read_submission(*command_line, text,
                           jobs.ok() && jobs->size() == 1 ? jobs->data() : nullptr, environment(),
                           patience);
  }
  /// `lines` start on line 2.
  [[nodiscard]] Reading read(const std::string& lines,
                             std::string_view arguments = "job.sh") const {
    return read_text("#!/bin/bash\n" + lines + '\n', words_of(arguments));
  }
  [[nodiscard]] Traits run(std::string_view command) const {
    return read_command(words_of(command), environment(), kPatience).traits;
  }

  /// "xz | xz level=9, input=? | xz -e", without the marks of builds.
  static std::string shown(const Traits& traits) {
    std::vector<std::string> figures;
    figures.reserve(traits.figures.size());
    for (const auto& [name, value] : traits.figures) {
      figures.push_back(name + '=' + (value ? fmt::format("{}", *value) : "?"));
    }
    std::vector<std::string> marks(traits.marks.begin(), traits.marks.end());
    std::erase_if(
        marks, [](const std::string& mark) { return mark.find(" build=") != std::string::npos; });
    const std::vector<std::string> programs(traits.programs.begin(), traits.programs.end());
    std::string text =
        fmt::format("{} | {} | {}", join(programs, ", "), join(figures, ", "), join(marks, ", "));
    return text.substr(0, text.find_last_not_of(" |") + 1);
  }
  void expect_traits(Cases cases, std::string_view arguments = "job.sh") const {
    for (const auto& [lines, traits] : cases) {
      EXPECT_EQ(shown(read(lines, arguments).traits), traits) << lines;
    }
  }

  /// The size, "?" or "none".
  [[nodiscard]] std::string input(const std::string& lines) const {
    const auto figures = read(lines).traits.figures;
    const auto found = figures.find(Traits::kInput);
    return found == figures.end() ? "none"
           : found->second        ? fmt::format("{}", *found->second)
                                  : "?";
  }
  void expect_inputs(Cases cases) const {
    for (const auto& [lines, size] : cases) {
      EXPECT_EQ(input(lines), size) << lines;
    }
  }

  /// "late-directive job.sh:3".
  static std::string faults(const Reading& reading) {
    std::vector<std::string> found;
    for (const Check& check : reading.checks) {
      found.push_back(fmt::format("{} {}:{}", check.id, check.file, check.line));
      EXPECT_NE(check.message, "");
      EXPECT_NE(check.fix, "");
    }
    return join(found, ", ");
  }
  void expect_faults(Cases cases) const {
    for (const auto& [lines, found] : cases) {
      EXPECT_EQ(faults(read(lines)), found) << lines;
    }
  }

  Scratch scratch;
  Variables variables = {{"PATH", scratch.path("tools")}, {"HOME", scratch.path("home")}};

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
};

}  // namespace jobfit::script
