#include "service/event_needs.h"

#include "service/event_documents.h"

namespace jobfit::service {
namespace {

constexpr Seconds kPredictingTime{2};

}  // namespace

std::string Needs::of(const Job& job) {
  const Request request = as_submitted(job);
  std::string& need = known_[fmt::format("{} {} {} {} {} {}",
                                         circle_keys(request)[static_cast<size_t>(Circle::kShape)],
                                         request.nodes.value_or(0), request.gpus.value_or(0),
                                         request.partition, request.qos, request.account)];
  if (!need.empty()) {
    return need;
  }
  if (!adviser_) {
    adviser_.emplace(Adviser::open(store_, settings_));
    deadline_ = deadline_in(kPredictingTime);
  }
  if (adviser_->ok() && std::chrono::steady_clock::now() < deadline_) {
    const auto advice = (*adviser_)->advise(submission_of(job));
    need = advice.ok() ? need_json(*advice) : "";
  }
  return need;
}

}  // namespace jobfit::service
