#include "service/import_recording.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "formats/profile_codec.h"
#include "formats/series_codec.h"
#include "formats/spool.h"
#include "service/documents.h"
#include "service/json.h"
#include "service/profiles.h"
#include "service/series.h"
#include "service/series_match.h"
#include "store/profiles.h"

namespace jobfit::service {
namespace {

using formats::Recording;

/// Twice the whole of an agent's spool at its default size.
constexpr size_t kLargestRecording = 256 * kMiB;

/// Takes batches, and finds how many samples were new by counting the store's before and after.
class SeriesIntake {
 public:
  explicit SeriesIntake(store::Store& store) : store_(store) {}

  Status add(const Batch& batch) {
    for (const Chunk& chunk : batch) {
      if (chunk.cards.empty()) {
        TRY(note(chunk.stream));
        counts_.samples += std::ssize(chunk.samples);
      }
    }
    return ingest(store_, batch);
  }

  Result<RecordingCounts> finish() {
    for (const auto& [job, node] : places_) {
      TRY_ASSIGN(const int64_t after, stored_samples(job, node));
      counts_.added += after;
    }
    for (const auto& [job, is_known] : jobs_) {
      counts_.jobs.push_back(job);
      if (!is_known) {
        counts_.unknown_jobs.push_back(job);
      }
    }
    return counts_;
  }

 private:
  Status note(const Stream& stream) {
    if (places_.emplace(stream.job_id, stream.node).second) {
      TRY_ASSIGN(const int64_t before, stored_samples(stream.job_id, stream.node));
      TRY_ASSIGN(const auto attempt, attempt_of(store_, stream));
      counts_.added -= before;
      jobs_[stream.job_id] |= attempt.has_value();
    }
    return {};
  }

  Result<int64_t> stored_samples(const std::string& job, const std::string& node) {
    TRY_ASSIGN(const auto streams, store::streams_named(store_.database(), job));
    int64_t samples = 0;
    for (const store::StoredStream& stored : streams) {
      if (stored.stream.node == node) {
        TRY_ASSIGN(const Chunk whole, store::read_stream(store_.database(), stored));
        samples += std::ssize(whole.samples);
      }
    }
    return samples;
  }

  store::Store& store_;
  /// Each job's id with each of its nodes.
  std::set<std::pair<std::string, std::string>> places_;
  std::map<std::string, bool> jobs_;
  RecordingCounts counts_;
};

Result<RecordingCounts> add_series(store::Store& store, std::string_view bytes) {
  TRY_ASSIGN(const Batch batch, formats::decode_batch(bytes));
  SeriesIntake intake(store);
  TRY(intake.add(batch));
  return intake.finish();
}

Result<RecordingCounts> add_spool(store::Store& store, std::string_view bytes, bool strict) {
  const formats::SpoolContents spool = formats::parse_spool(bytes);
  if (spool.unknown > 0) {
    return fail("the spool was written by a later jobfit: upgrade this one");
  }
  if (spool.records.empty()) {
    return fail("the spool is damaged or cut short, and has no whole record");
  }
  SeriesIntake intake(store);
  for (const std::string& record : spool.records) {
    if (formats::recording_in(record) != Recording::kSeries) {
      return fail(
          "the spool is not an agent's. Those of jobfit run and jobfit profile are collected "
          "from $XDG_DATA_HOME/jobfit/spool by jobfit sync");
    }
    TRY_ASSIGN(const Batch batch, formats::decode_batch(record));
    TRY(intake.add(batch));
  }
  TRY_ASSIGN(RecordingCounts counts, intake.finish());
  if (const int64_t lost = spool.damaged + (spool.torn ? 1 : 0); lost > 0) {
    const std::string fault = "the spool is damaged or cut short in " + count_of(lost, "place");
    if (strict) {
      return fail("{}; without --strict, the rest is kept", fault);
    }
    counts.warnings.push_back(fault + ", whose samples are lost");
  }
  return counts;
}

Result<RecordingCounts> add_profile(store::Store& store, std::string_view bytes) {
  TRY_ASSIGN(const Profile profile, formats::decode_profile(bytes));
  TRY_ASSIGN(const auto attempt, attempt_of(store, profile.stream));
  if (!attempt) {
    return fail(
        "the store has no job {} that ran when this profile was taken: import its record too, "
        "with the right --timezone",
        quote(profile.stream.job_id));
  }
  TRY_ASSIGN(const auto heads, store::profile_heads(store.database(), attempt->row));
  const auto earlier = std::ranges::find(heads, profile.stream.id,
                                         [](const Profile& head) { return head.stream.id; });
  const int64_t before = earlier == heads.end() ? 0 : earlier->stacks;
  TRY(put_profile(store, profile, nullptr));
  return RecordingCounts{.jobs = {profile.stream.job_id},
                         .samples = profile.stacks,
                         .added = std::max<int64_t>(profile.stacks - before, 0)};
}

Result<RecordingCounts> add_file(store::Store& store, const std::string& path, Recording format,
                                 bool strict) {
  TRY_ASSIGN(const std::string bytes, read_file(path, kLargestRecording));
  TRY_ASSIGN(auto transaction, store::Transaction::begin(store.database(), store::Access::kWrite));
  Result<RecordingCounts> counts = format == Recording::kSeries  ? add_series(store, bytes)
                                   : format == Recording::kSpool ? add_spool(store, bytes, strict)
                                                                 : add_profile(store, bytes);
  TRY(counts.ok() ? transaction.commit() : Status());
  return std::move(counts).within(printable(path));
}

}  // namespace

std::optional<Recording> recording_at(const std::string& path) {
  if (std::error_code ignored; path == "-" || !std::filesystem::is_regular_file(path, ignored)) {
    return std::nullopt;
  }
  // One that cannot be read is left to the reader of history, which says why.
  std::array<char, formats::kRecordingMarkBytes> start{};
  const auto file = File::open(path);
  const Result<size_t> count = file.ok() ? file->read(start) : file.error();
  return formats::recording_in({start.data(), count.ok() ? *count : 0});
}

ImportedRecording import_recording(store::Store& store, const std::string& path, Recording format,
                                   bool strict) {
  return {path, format, add_file(store, path, format, strict)};
}

Result<std::string> import_json(std::span<const Imported> history,
                                std::span<const ImportedRecording> recordings) {
  TRY_ASSIGN(const Json of_history, parse_document(to_json(history)));
  Json list = Json::array();
  for (const auto& [file, format, outcome] : recordings) {
    const RecordingCounts counts = outcome.ok() ? *outcome : RecordingCounts();
    list.push_back({{"file", file},
                    {"error", outcome.ok() ? Json() : Json(outcome.error().message)},
                    {"format", name_of(format)},
                    {"job_ids", counts.jobs},
                    {"unknown_job_ids", counts.unknown_jobs},
                    {"samples", counts.samples},
                    {"added", counts.added},
                    {"warnings", counts.warnings}});
  }
  return finish({{"files", member(of_history, "files")}, {"recordings", list}});
}

}  // namespace jobfit::service
