#pragma once

#include <fcntl.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <map>
#include <nlohmann/json.hpp>
#include <sstream>
#include <vector>

#include "support/scratch.h"

namespace jobfit {

struct Outcome {
  /// The exit code, or 128 and the signal's number.
  int code = 0;
  std::string out;
  std::string err;
};

/// Runs the real jobfit in a scratch folder, which is its home too and so holds its store.
class Program : public Scratch {
 public:
  using Words = std::vector<std::string>;

  /// All that the program inherits.
  std::map<std::string, std::string> environment = {{"HOME", path("")}, {"TZ", "UTC"}};

  Outcome run(const Words& words, std::string_view input = "") const {
    const int out = create(".out");
    const int err = create(".err");
    const pid_t child = start(words, input, out, err);
    close(out);
    close(err);
    return {wait_for(child), read(".out"), read(".err")};
  }

  /// Both streams go to one terminal, and come back in `out`.
  [[nodiscard]] Outcome run_on_terminal(const Words& words) const {
    int ours = -1;
    int theirs = -1;
    if (openpty(&ours, &theirs, nullptr, nullptr, nullptr) != 0) {
      throw std::runtime_error("cannot open a terminal");
    }
    const pid_t child = start(words, "", theirs, theirs);
    close(theirs);
    std::string shown;
    for (char byte = 0; ::read(ours, &byte, 1) == 1;) {
      shown.append(byte == '\r' ? 0 : 1, byte);
    }
    close(ours);
    return {wait_for(child), shown};
  }

  /// What a command that must succeed prints.
  std::string output(const Words& words, std::string_view input = "") const {
    const Outcome outcome = run(words, input);
    if (outcome.code != 0) {
      throw std::runtime_error("exit " + std::to_string(outcome.code) + ": " + outcome.err);
    }
    return outcome.out;
  }

  /// The same with --json, parsed.
  [[nodiscard]] nlohmann::json json(Words words, std::string_view input = "") const {
    words.insert(words.begin(), "--json");
    return nlohmann::json::parse(output(words, input));
  }

  /// Adds history in any format, of which every row must be good.
  void import(std::string_view history) const { output({"import", "--strict", "-"}, history); }

  [[nodiscard]] std::string read(std::string_view name) const {
    std::ostringstream bytes;
    bytes << std::ifstream(path(name), std::ios::binary).rdbuf();
    return bytes.str();
  }

 private:
  [[nodiscard]] int create(std::string_view name) const {
    return open(path(name).c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  }

  static std::vector<char*> pointers(Words& words) {
    std::vector<char*> list;
    list.reserve(words.size() + 1);
    for (std::string& word : words) {
      list.push_back(word.data());
    }
    list.push_back(nullptr);
    return list;
  }

  [[nodiscard]] pid_t start(Words words, std::string_view input, int out, int err) const {
    words.insert(words.begin(), JOBFIT_PROGRAM);
    Words variables;
    for (const auto& [name, value] : environment) {
      variables.emplace_back(name).append("=").append(value);
    }
    const std::string input_path = write(".in", input);
    const pid_t child = fork();
    if (child < 0) {
      throw std::runtime_error("cannot fork");
    }
    if (child == 0) {
      dup2(open(input_path.c_str(), O_RDONLY | O_CLOEXEC), STDIN_FILENO);
      dup2(out, STDOUT_FILENO);
      dup2(err, STDERR_FILENO);
      if (chdir(path("").c_str()) == 0) {
        execve(JOBFIT_PROGRAM, pointers(words).data(), pointers(variables).data());
      }
      _exit(127);
    }
    return child;
  }

  static int wait_for(pid_t child) {
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
};

}  // namespace jobfit
