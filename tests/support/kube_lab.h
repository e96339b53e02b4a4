#pragma once

#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "support/command.h"
#include "support/eventually.h"
#include "support/scratch.h"

namespace jobfit {

/// A test against the real Kubernetes of tests/lab/k8s-lab, which must be up in $K8S_LAB_DIR. Each
/// has a namespace of its own, and a folder that is its commands' home and so holds their store.
class KubeTest : public testing::Test {
 protected:
  static constexpr const char* kLab = JOBFIT_SOURCE_DIR "/tests/lab/k8s-lab";

  /// A suite's own set-up, which runs only where the lab does.
  virtual void prepare() {}
  void SetUp() final {
    if (const Outcome up = run_command({kLab, "exec", "true"}); up.code != 0) {
      const std::string why = run_command({kLab, "check"}).err + up.err;
      SKIP_OR_FAIL(why);
    }
    std::ranges::transform(name_space, name_space.begin(),
                           [](char c) { return static_cast<char>(std::tolower(c)); });
    kubectl({"create", "namespace", name_space});
    is_up_ = true;
    eventually("the namespace has its service account", [&] {
      return run({"kubectl", "-n", name_space, "get", "serviceaccount", "default"}).code == 0;
    });
    prepare();
  }
  void TearDown() override {
    if (is_up_) {
      run({"sh", "-c", "cat ./*.pid | xargs -r kill -9"});
      run({"kubectl", "delete", "namespace", name_space, "--wait=false"});
    }
  }

  /// As root in the cluster, with an admin's KUBECONFIG, and jobfit and jobfit-agent in PATH.
  Outcome run(const Words& words, std::string_view input = "") const {
    Words all = {kLab,
                 "exec",
                 "sh",
                 "-c",
                 R"(cd "$0" && HOME=$0 TZ=UTC PATH=$1:$PATH && export TZ && shift && exec "$@")",
                 home.path(""),
                 std::filesystem::path(JOBFIT_PROGRAM).parent_path()};
    all.insert(all.end(), words.begin(), words.end());
    return run_command(all, input);
  }
  std::string output(const Words& words, std::string_view input = "") const {
    return output_of(run(words, input));
  }
  std::string kubectl(Words words, std::string_view input = "") const {
    words.insert(words.begin(), {"kubectl", "-n", name_space});
    return output(words, input);
  }
  [[nodiscard]] nlohmann::json json(Words words) const {
    words.insert(words.begin(), {"jobfit", "--json"});
    return nlohmann::json::parse(output(words));
  }
  /// Leaves a line of the shell running until the test ends, with NAME.out, NAME.log and NAME.pid.
  void launch(const std::string& name, const std::string& command) const {
    output({"sh", "-c",
            fmt::format("setsid {1} >{0}.out 2>>{0}.log & echo $! >{0}.pid", name, command)});
  }
  Scratch home;
  std::string name_space = std::filesystem::path(home.path("x")).parent_path().filename();

 private:
  bool is_up_ = false;
};

}  // namespace jobfit
