#pragma once

#include "service/api_client.h"
#include "service/json.h"

namespace jobfit::service {

struct Delivery {
  /// Empty for the summary.
  std::string user;
  /// Empty if the user has none.
  std::string address;
  /// False if there was nothing new, or on an error.
  bool sent = false;
  std::string error;
};

/// The bodies of the mails.
struct DigestTexts {
  std::function<std::string(const Json& note)> note;
  std::function<std::string()> summary;
};

/// Mails an admin's digest from this machine: to each user the findings that they have not had
/// lately, and to `digest.admins` the summary, if any of it is new to them.
Result<std::vector<Delivery>> send_digest(Api& api, const Json& digest, const DigestTexts& texts,
                                          const DigestSettings& settings);

}  // namespace jobfit::service
