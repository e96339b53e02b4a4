#include "service/digest.h"

#include <algorithm>

#include "base/hash.h"
#include "base/process.h"
#include "base/text.h"
#include "insight/digest.h"
#include "insight/thresholds.h"
#include "service/body.h"
#include "service/findings.h"
#include "service/gpus.h"
#include "service/parameters.h"
#include "service/tasks.h"
#include "store/told.h"

namespace jobfit::service {
namespace {

using insight::FoldedFinding;
using insight::Note;
using insight::Prices;

constexpr std::chrono::days kUsualPeriod(7);
constexpr size_t kMostKinds = 5000;
/// Well within the five minutes for which a client waits.
constexpr Seconds kExaminingTime(120);
constexpr size_t kFindingsOfANote = 5;
constexpr size_t kUsersOfASummary = 10;
constexpr size_t kMostWarnings = 10;

struct Digest {
  int64_t jobs = 0;
  int64_t kinds = 0;
  int64_t examined_jobs = 0;
  int64_t examined_kinds = 0;
  int64_t users_under_min_cost = 0;
  /// The costliest first, and so are the findings of each.
  std::vector<Note> notes;
  std::vector<std::string> warnings;

  void warn(std::string message) {
    if (warnings.size() < kMostWarnings) {
      warnings.push_back(std::move(message));
    }
  }
};

Result<insight::DigestSampler> draw_sample(const Call& call, const JobFilter& filter) {
  insight::DigestSampler sampler(call.settings.prices,
                                 insight::thresholds_with(call.settings.thresholds).least_run_s);
  TRY_ASSIGN(const auto snapshot, call.store.snapshot());
  TRY(scan_counted(call.store, filter, [&](const JobSummary& job) { sampler.count(job); }));
  sampler.choose(kMostKinds);
  TRY(scan_counted(call.store, filter, [&](const JobSummary& job) { sampler.draw(job); }));
  return sampler;
}

/// One job whose series are damaged must not cost everyone their notes.
Result<std::vector<insight::ExaminedJob>> examine_sample(store::Store& store, Examiner& examiner,
                                                         const insight::KindSample& kind,
                                                         Digest& digest) {
  std::vector<insight::ExaminedJob> examined;
  for (const insight::SampledJob& sampled : kind.sample) {
    TRY_ASSIGN(const Job job, store.job_at(sampled.row));
    if (auto findings = examiner.examine({sampled.row, job}); findings.ok()) {
      examined.push_back({sampled, job.id, *std::move(findings)});
    } else {
      digest.warn(findings.error().within("cannot examine job " + printable(job.id)).message);
    }
  }
  return examined;
}

Result<Digest> make_digest(const Call& call, const JobFilter& filter) {
  const Prices& prices = call.settings.prices;
  const auto least = parse_real(call.value("min_cost").value_or("0"));
  if (!least || *least < 0) {
    return misuse("the least cost must be a number such as 0.5");
  }
  TRY_ASSIGN(const insight::DigestSampler sampler, draw_sample(call, filter));
  TRY_ASSIGN(Examiner examiner, Examiner::open(call.store, call.settings, filter.audience));
  Digest digest{.jobs = sampler.jobs, .kinds = sampler.kinds};
  std::map<std::string, Note> notes;
  const Deadline deadline = deadline_in(kExaminingTime);
  size_t reached = 0;
  for (; reached < sampler.chosen.size() && std::chrono::steady_clock::now() < deadline;
       ++reached) {
    const insight::KindSample& kind = sampler.chosen[reached];
    TRY_ASSIGN(const auto examined, examine_sample(call.store, examiner, kind, digest));
    digest.examined_jobs += std::ssize(examined);
    digest.examined_kinds += examined.empty() ? 0 : 1;
    insight::fold_kind(kind, examined, prices,
                       notes.try_emplace(kind.user, Note{kind.user}).first->second);
  }
  if (reached < sampler.chosen.size() ||
      (reached == kMostKinds && digest.kinds > std::ssize(sampler.chosen))) {
    digest.warnings.push_back(
        fmt::format("the digest stopped at its bound of {} kinds of job or {} s; with --account or "
                    "--partition it reaches more",
                    kMostKinds, kExaminingTime.count()));
  }
  for (auto& [user, note] : notes) {
    std::ranges::stable_sort(note.findings, std::greater(), [&](const FoldedFinding& each) {
      return each.finding.loss.cost(prices);
    });
    if (note.findings.empty()) {
      continue;
    }
    if (note.loss.cost(prices) >= *least) {
      digest.notes.push_back(std::move(note));
    } else {
      ++digest.users_under_min_cost;
    }
  }
  std::ranges::stable_sort(digest.notes, std::greater(),
                           [&](const Note& note) { return note.loss.cost(prices); });
  return digest;
}

Json with_loss(Json head, const insight::Loss& loss, bool estimated, const Prices& prices) {
  const Json figures = finding_json({.loss = loss}, prices);
  head.update({{"lost", figures["lost"]}, {"cost", figures["cost"]}, {"estimated", estimated}});
  return head;
}

Json note_json(const Note& note, const Prices& prices) {
  Json json = with_loss({{"user", note.user}}, note.loss, note.estimated, prices);
  Json& list = json["findings"] = Json::array();
  for (const FoldedFinding& each :
       std::span(note.findings).first(std::min(note.findings.size(), kFindingsOfANote))) {
    list.push_back({{"kind", text(each.stem)},
                    {"jobs", each.jobs},
                    {"examined_jobs", each.examined},
                    {"found_in_jobs", each.found},
                    {"estimated", each.estimated()},
                    {"example_job", each.example},
                    {"finding", finding_json(each.finding, prices)}});
  }
  return json;
}

Json totals_json(const std::vector<Note>& notes, const Prices& prices) {
  struct Total {
    std::string id;
    std::string title;
    insight::Loss loss;
    bool estimated = false;
    std::set<std::string_view> users;
  };
  std::vector<Total> totals;
  for (const Note& note : notes) {
    for (const FoldedFinding& each : note.findings) {
      const auto known = std::ranges::find(totals, each.finding.id, &Total::id);
      Total& total = known != totals.end()
                         ? *known
                         : totals.emplace_back(Total{each.finding.id, each.finding.title});
      insight::add_loss(each.finding.loss, total.loss);
      total.estimated = total.estimated || each.estimated();
      total.users.insert(note.user);
    }
  }
  std::ranges::stable_sort(totals, std::greater(),
                           [&](const Total& total) { return total.loss.cost(prices); });
  Json list = Json::array();
  for (const Total& total : totals) {
    list.push_back(
        with_loss({{"id", total.id}, {"title", total.title}, {"users", total.users.size()}},
                  total.loss, total.estimated, prices));
  }
  return list;
}

Result<Json> summary_json(const Call& call, const JobFilter& filter, const Digest& digest) {
  const Prices& prices = call.settings.prices;
  insight::Loss loss;
  Json users = Json::array();
  for (const Note& note : digest.notes) {
    insight::add_loss(note.loss, loss);
    if (users.size() < kUsersOfASummary) {
      users.push_back(with_loss({{"user", note.user}}, note.loss, note.estimated, prices));
    }
  }
  TRY_ASSIGN(const auto cards, store::read_cards(call.store.database(), "", *filter.since, true));
  Json gpus = Json::array();
  for (const store::StoredCard& card : cards) {
    if (filter.clusters.empty() || std::ranges::count(filter.clusters, card.cluster) > 0) {
      gpus.push_back(card_json(card, current_time()));
    }
  }
  return with_loss(
      {{"findings", totals_json(digest.notes, prices)}, {"users", users}, {"gpus", gpus}}, loss,
      std::ranges::any_of(digest.notes, &Note::estimated), prices);
}

}  // namespace

Result<net::Response> digest_route(const Call& call) {
  TRY_ASSIGN(JobFilter filter, filter_of(call));
  filter.since = filter.since.value_or(filter.until.value_or(current_time()) - kUsualPeriod);
  TRY_ASSIGN(const Digest digest, make_digest(call, filter));
  Json notes = Json::array();
  for (const Note& note : digest.notes) {
    notes.push_back(note_json(note, call.settings.prices));
  }
  Json summary;
  if (!filter.audience) {
    TRY_ASSIGN(summary, summary_json(call, filter, digest));
  }
  return json_response(finish({{"since", figure(filter.since)},
                               {"until", figure(filter.until)},
                               {"currency", call.settings.prices.currency},
                               {"jobs", digest.jobs},
                               {"kinds", digest.kinds},
                               {"examined_jobs", digest.examined_jobs},
                               {"examined_kinds", digest.examined_kinds},
                               {"users_under_min_cost", digest.users_under_min_cost},
                               {"notes", std::move(notes)},
                               {"summary", std::move(summary)},
                               {"warnings", digest.warnings}}));
}

Result<net::Response> claim_route(const Call& call) {
  TRY_ASSIGN(BodyReader body, BodyReader::of(call.request.body));
  std::string recipient;
  std::vector<std::string> topics;
  body.read("recipient", recipient);
  body.read("topics", topics);
  TRY(body.status());
  if (recipient.empty()) {
    return misuse("a claim needs a recipient");
  }
  std::vector<uint64_t> keys;
  keys.reserve(topics.size());
  for (const std::string& topic : topics) {
    keys.push_back(Hash().with(recipient).with(topic).value());
  }
  TRY_ASSIGN(const store::DigestClaim claim,
             store::claim_topics(call.store.database(), keys, current_time(),
                                 std::chrono::days(call.settings.digest.repeat_days)));
  Json taken = Json::array();
  for (const size_t place : claim.taken) {
    taken.push_back(topics[place]);
  }
  return json_response(
      finish({{"id", taken.empty() ? Json() : Json(claim.id)}, {"topics", taken}}));
}

Result<net::Response> release_route(const Call& call) {
  const auto id = parse_integer(call.id);
  if (!id) {
    return misuse("{} is not the id of a claim", quote(call.id));
  }
  TRY(store::release_topics(call.store.database(), *id));
  return json_response(finish({{"id", *id}, {"topics", Json::array()}}));
}

}  // namespace jobfit::service
