#include "service/submit.h"

#include <random>

#include "base/calendar.h"

namespace jobfit::service {
namespace {

template <class T>
std::optional<T> figure_of(double value) {
  return predict::known(value) ? std::optional(T(std::llround(value))) : std::nullopt;
}

}  // namespace

SubmissionRecord::SubmissionRecord(std::span<const JobAdvice> components, bool applied) {
  std::random_device source;
  for (const JobAdvice& job : components) {
    const auto& [memory, time, cpus] = job.in_place.advice.sizings;
    rows_.push_back(
        {.key = static_cast<int64_t>((uint64_t{source()} << 31) ^ source()),
         .at = current_time(),
         .user = job.request.user,
         .name = job.request.name,
         .advised = {job.request.memory, job.request.time_limit, job.request.cpus,
                     figure_of<Bytes>(memory.recommended), figure_of<Seconds>(time.recommended),
                     figure_of<int64_t>(cpus.recommended), applied ? 1 : 0}});
  }
}

Status SubmissionRecord::save(store::Store& store, const std::string& job_id) {
  TRY_ASSIGN(auto transaction, store::Transaction::begin(store.database(), store::Access::kWrite));
  for (size_t place = 0; place < rows_.size(); ++place) {
    const bool whole = rows_.size() == 1 || job_id.empty();
    rows_[place].job_id = whole ? job_id : fmt::format("{}+{}", job_id, place);
    TRY(store::save_submission(store.database(), rows_[place]));
  }
  return transaction.commit();
}

Status SubmissionRecord::discard(store::Store& store) const {
  for (const store::Submitted& row : rows_) {
    TRY(store::drop_submission(store.database(), row.key));
  }
  return {};
}

}  // namespace jobfit::service
