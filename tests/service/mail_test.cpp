#include "service/mail.h"

#include "support/expect.h"
#include "support/scratch.h"

namespace jobfit::service {
namespace {

TEST(Sendmail, IsKilledAtItsDeadline) {
  const Scratch scratch;
  const DigestSettings settings = {
      .sendmail = scratch.write_program("sendmail", "#!/bin/sh\nexec sleep 300\n")};
  const Status sent = send_mail({"ada", "note", std::string(kMiB, 'x')}, settings, Millis(100));
  EXPECT_THAT(error_of(sent), testing::HasSubstr("did not finish within 0.1 s"));
}

}  // namespace
}  // namespace jobfit::service
