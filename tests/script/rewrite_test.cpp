#include "script/rewrite.h"

#include "script/submit.h"
#include "support/expect.h"

namespace jobfit::script {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Rewritten rewritten(std::string_view text, std::string_view flags,
                    std::string_view arguments = "") {
  return rewrite(text, "job.sh", must(submit_text(arguments, text)).front(), words_of(flags));
}

TEST(Rewrite, ChangesValuesAndNothingElse) {
  const std::string_view flags = "--mem=6G --time=00:05:00";
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"#!/bin/sh\n#SBATCH -t60 --mem 32G  # plenty\nrun --mem=32G\n",
       "#!/bin/sh\n#SBATCH -t00:05:00 --mem 6G  # plenty\nrun --mem=32G\n"},
      {"#!/bin/sh\n#SBATCH --mem='32G'\n#SBATCH -t 1\n#SBATCH --time=2\nrun",
       "#!/bin/sh\n#SBATCH --mem=6G\n#SBATCH -t 1\n#SBATCH --time=00:05:00\nrun"},
      {"#!/bin/sh\n# note\n#SBATCH -Ht60\n\nrun\n#SBATCH --mem=1G\n",
       "#!/bin/sh\n# note\n#SBATCH -Ht60\n#SBATCH --mem=6G\n#SBATCH --time=00:05:00\n\nrun\n"
       "#SBATCH --mem=1G\n"},
      {"#!/bin/sh\nrun\n", "#!/bin/sh\n#SBATCH --mem=6G\n#SBATCH --time=00:05:00\nrun\n"},
      {"#!/bin/sh\n#SBATCH -t 9", "#!/bin/sh\n#SBATCH -t 00:05:00\n#SBATCH --mem=6G\n"},
  };
  for (const auto& [before, after] : cases) {
    const Rewritten result = rewritten(before, flags);
    EXPECT_EQ(result.text, after);
    const Request request = must(submit_text("", result.text)).front().request;
    EXPECT_EQ(request.memory, Bytes(6 * kGiB));
    EXPECT_EQ(request.time_limit, Seconds(300));
    EXPECT_EQ(rewritten(result.text, flags).diff, "");
  }
}

TEST(Rewrite, GivesAUnifiedDiff) {
  EXPECT_EQ(rewritten("#!/bin/sh\n#SBATCH -t 60\na\nb\nc\nd\n", "--time=00:05:00 --qos=long").diff,
            "--- job.sh\t\n+++ job.sh\t\n@@ -1,5 +1,6 @@\n #!/bin/sh\n-#SBATCH -t 60\n"
            "+#SBATCH -t 00:05:00\n+#SBATCH --qos=long\n a\n b\n c\n");
}

TEST(Rewrite, SaysWhatTheScriptCannotDecide) {
  EXPECT_THAT(rewritten("#!/bin/sh\nrun\n", "--mem=6G", "--mem=9G").warnings,
              ElementsAre(HasSubstr("--mem in the command line outranks")));
  const Rewritten foreign = rewritten("#!/bin/sh\n#PBS -l walltime=1:00:00\nrun\n", "--time=5");
  EXPECT_THAT(foreign.warnings, ElementsAre(HasSubstr("line 2 is not an #SBATCH line")));
  EXPECT_EQ(foreign.diff, "");
}

}  // namespace
}  // namespace jobfit::script
