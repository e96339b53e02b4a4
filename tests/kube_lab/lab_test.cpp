#include "support/kube_lab.h"

namespace jobfit {
namespace {

TEST_F(KubeTest, TheLabRunsAPod) {
  kubectl({"run", "hello", "--image=localhost/busybox:lab", "--restart=Never",
           R"(--overrides={"spec":{"hostNetwork":true}})", "--", "echo", "hello"});
  kubectl({"wait", "pod/hello", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=180s"});
  EXPECT_EQ(kubectl({"logs", "hello"}), "hello\n");
}

}  // namespace
}  // namespace jobfit
