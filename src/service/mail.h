#pragma once

#include "service/settings.h"

// Plain mail through the local sendmail.
namespace jobfit::service {

/// Refuses settings that are not plain addresses, and a sendmail that is not there.
Status check_mail_settings(const DigestSettings& settings);

/// A name that could stand for anything but one mailbox of the site is refused.
Result<std::string> address_of(const std::string& user, const DigestSettings& settings);

struct Mail {
  std::string to;
  /// The program's own words, in ASCII.
  std::string_view subject;
  /// Lines of printable UTF-8.
  std::string body;
};

/// `settings` must have been checked. Sendmail is killed once `patience` has passed, and the
/// error is then kTimeout.
Status send_mail(const Mail& mail, const DigestSettings& settings, Millis patience);

}  // namespace jobfit::service
