#pragma once

#include <utility>

#include "base/text.h"
#include "support/lab.h"

namespace jobfit {

/// A command in the cluster that runs until the object goes, and is then killed. Both its streams
/// go to files.
class Background {
 public:
  Background(const LabUser& user, const std::string& name, const std::string& line)
      : user_(user), name_(name) {
    user.write(name + ".out", "");
    user.write(name + ".pid", "");
    const File unused = must(File::scratch());
    child_ = start_command(
        user.command({"bash", "-c",
                      fmt::format("echo $$ >{0}.pid; exec {1} >{0}.out 2>{0}.err", name, line)}),
        "", unused.descriptor(), unused.descriptor());
    eventually(name + " to start", [&] { return !user.read(name + ".pid").empty(); });
  }
  Background(const Background&) = delete;
  ~Background() {
    if (child_ != 0 && !wait_for(child_, deadline_in(Millis(0)))) {
      user_.shell(fmt::format("kill -KILL $(cat {}.pid)", name_));
      wait_for(child_);
    }
  }

  /// Asks it to end, and returns its exit code.
  int stop() {
    user_.shell(fmt::format("kill $(cat {}.pid)", name_));
    return exit_code_of(wait_for(std::exchange(child_, 0)));
  }

  [[nodiscard]] std::string out() const { return user_.read(name_ + ".out"); }
  [[nodiscard]] std::string err() const { return user_.read(name_ + ".err"); }

  /// Waits for the first line, which a server and an agent each end with their URL.
  [[nodiscard]] std::string url() const {
    eventually(name_ + " to listen", [&] { return out().find('\n') != std::string::npos; });
    const std::string text = out();
    return std::string(split_words(split(text, '\n').front()).back());
  }

 private:
  const LabUser& user_;
  std::string name_;
  pid_t child_;
};

/// The lab has a network of its own, so a page is asked for from within it.
inline std::string fetch(const LabUser& user, const std::string& url,
                         const std::string& token = "") {
  return user.output({"/usr/bin/python3", "-c", R"(import sys, urllib.request as u
headers = {'Authorization': 'Bearer ' + sys.argv[2]} if sys.argv[2] else {}
print(u.urlopen(u.Request(sys.argv[1], headers=headers)).read().decode()))",
                      url, token});
}

/// Puts jobfit-agent on the cluster's PATH.
inline void add_agent() {
  output_of(run_command({JOBFIT_SOURCE_DIR "/tests/lab/slurm-lab", "add", JOBFIT_AGENT}));
}

}  // namespace jobfit
