#pragma once

#include <csignal>

#include "host/fake_node.h"
#include "net/client.h"
#include "support/command.h"
#include "support/eventually.h"

namespace jobfit {

/// Runs the real agent on a fixture tree, sampling and pushing ten times a second.
class AgentFixture : public testing::Test {
 protected:
  void TearDown() override { stop(SIGKILL); }

  /// `words` is a command to run it under, if any. Later flags override earlier ones.
  void start_agent(Words words, const Words& flags, const Words& more_flags) {
    const Words usual = {JOBFIT_AGENT,
                         "--config=/dev/null",
                         "--spool=" + node.path("spool"),
                         "--proc-root=" + node.roots().proc,
                         "--cgroup-root=" + node.roots().cgroups,
                         "--listen=127.0.0.1:0",
                         "--interval=0.1",
                         "--push-interval=0.1"};
    for (const Words* part : {&usual, &flags, &more_flags}) {
      words.insert(words.end(), part->begin(), part->end());
    }
    const File out = must(File::create(node.path("out")));
    pid_ = start_command(words, "", out.descriptor(), out.descriptor());
    await_said("following");
  }
  /// The exit code, or -1 if it was not running.
  int stop(int signal) {
    return pid_ > 0 && kill(pid_, signal) == 0 ? exit_code_of(wait_for(std::exchange(pid_, 0)))
                                               : -1;
  }

  [[nodiscard]] std::string said() const { return contents_of(node.path("out")); }
  void await_said(const std::string& text) const {
    eventually(text, [&] { return said().find(text) != std::string::npos; });
  }

  [[nodiscard]] std::string metrics() const {
    const std::string text = said();
    const size_t at = text.find("http://");
    auto client = must(net::Client::open({.url = text.substr(at, text.find("/metrics") - at)}));
    return must(client.send({.path = "/metrics"})).body;
  }
  /// Returns the page that has it. Quotes are written as apostrophes.
  std::string await_metric(std::string line) const {
    std::ranges::replace(line, '\'', '"');
    std::string page;
    eventually(line, [&] {
      page = metrics();
      return page.find(line) != std::string::npos;
    });
    return page;
  }

  FakeNode node;

 private:
  pid_t pid_ = 0;
};

}  // namespace jobfit
