#include "service/digest_mail.h"

#include <algorithm>

#include "base/hash.h"
#include "service/mail.h"

namespace jobfit::service {
namespace {

using Topics = std::vector<std::string>;

constexpr std::string_view kClaims = "/api/v1/digest/claims";
constexpr Seconds kMailPatience(30);
/// After so many in a row the mailer is taken to be stuck, and is not waited for again.
constexpr int kMostTimeouts = 3;
constexpr size_t kMostTopics = 1000;

/// Stores hold these, so they must never change.
std::string topic_of(std::string_view whose, std::string_view what, std::string_view id) {
  return fmt::format("{:016x}", Hash().with(whose).with(what).with(id).value());
}

std::string topic_of(const Json& note, const Json& entry) {
  return topic_of(text_at(note, "user"), text_at(entry, "kind"),
                  text_at(member(entry, "finding"), "id"));
}

void add_topics(const Json& note, Topics& topics) {
  for (const Json& entry : member(note, "findings")) {
    topics.push_back(topic_of(note, entry));
  }
}

Topics topics_of_summary(const Json& digest) {
  Topics topics;
  for (const Json& card : member(member(digest, "summary"), "gpus")) {
    for (const Json& flag : member(card, "flags")) {
      topics.push_back(
          topic_of(text_at(card, "node"), text_at(card, "uuid"), text_at(flag, "kind")));
    }
  }
  for (const Json& note : member(digest, "notes")) {
    add_topics(note, topics);
  }
  topics.resize(std::min(topics.size(), kMostTopics));
  return topics;
}

class Post {
 public:
  Post(Api& api, const DigestSettings& settings) : api_(api), settings_(settings) {}

  /// The topics are claimed before the mail goes, so that of two digests at once only one sends it.
  void deliver(Delivery& delivery, const Topics& topics,
               const std::function<Mail(const Topics& fresh)>& write) {
    const auto sent =
        attempt(delivery.user.empty() ? "admin " + delivery.address : "user " + delivery.user,
                topics, write);
    delivery.sent = sent.ok() && *sent;
    delivery.error = sent.ok() ? "" : sent.error().message;
  }

 private:
  Result<bool> attempt(const std::string& recipient, const Topics& topics,
                       const std::function<Mail(const Topics&)>& write) {
    if (timeouts_ >= kMostTimeouts) {
      return fail("not tried, since sendmail is stuck");
    }
    TRY_ASSIGN(const net::Response answer,
               api_.send({.method = "POST",
                          .path = std::string(kClaims),
                          .body = compact({{"recipient", recipient}, {"topics", topics}})}));
    TRY_ASSIGN(const Json claim, parse_document(answer.body));
    const Topics fresh = texts_at(claim, "topics");
    if (fresh.empty()) {
      return false;
    }
    const Status sent = send_mail(write(fresh), settings_, kMailPatience);
    timeouts_ = !sent.ok() && sent.error().cause == Cause::kTimeout ? timeouts_ + 1 : 0;
    if (sent.ok()) {
      return true;
    }
    TRY(api_.send(
                {.method = "DELETE", .path = fmt::format("{}/{}", kClaims, count_at(claim, "id"))})
            .within(sent.error().message + "; and it stays marked as sent"));
    return sent.error();
  }

  Api& api_;
  const DigestSettings& settings_;
  int timeouts_ = 0;
};

}  // namespace

Result<std::vector<Delivery>> send_digest(Api& api, const Json& digest, const DigestTexts& texts,
                                          const DigestSettings& settings) {
  if (member(digest, "summary").is_null()) {
    return fail("only an admin sends the digest; without --send, it prints yours")
        .because(Cause::kForbidden);
  }
  TRY(check_mail_settings(settings));
  Post post(api, settings);
  std::vector<Delivery> deliveries;
  for (const Json& note : member(digest, "notes")) {
    Delivery& delivery = deliveries.emplace_back(Delivery{text_at(note, "user")});
    const auto address = address_of(delivery.user, settings);
    if (!address.ok()) {
      delivery.error = address.error().message;
      continue;
    }
    delivery.address = *address;
    Topics topics;
    add_topics(note, topics);
    post.deliver(delivery, topics, [&](const Topics& fresh) {
      Json news = note;
      news["findings"].clear();
      for (const Json& entry : member(note, "findings")) {
        if (std::ranges::count(fresh, topic_of(note, entry)) > 0) {
          news["findings"].push_back(entry);
        }
      }
      return Mail{*address, "jobfit: what to change in your jobs", texts.note(news)};
    });
  }
  for (const std::string& admin : settings.admins) {
    post.deliver(deliveries.emplace_back(Delivery{.address = admin}), topics_of_summary(digest),
                 [&](const Topics&) {
                   return Mail{admin, "jobfit: summary of findings", texts.summary()};
                 });
  }
  return deliveries;
}

}  // namespace jobfit::service
