#include "agent/outbox.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "agent/log.h"
#include "formats/series_codec.h"

namespace jobfit::agent {
namespace {

/// A segment is decoded whole and sent as one request, so this bounds the agent's memory.
constexpr int64_t kSegmentBytes = 32 * kKiB;
/// What a file takes of the disk, however small it is.
constexpr int64_t kBlockBytes = 4 * kKiB;
/// A few megabytes, and the samples of a hundred jobs over several pushes.
constexpr int64_t kMostWaitingWeight = 8000;

void update_steps(std::vector<StepUse>& steps, const std::vector<StepUse>& later) {
  for (const StepUse& step : later) {
    std::erase_if(steps, [&](const StepUse& each) { return each.name == step.name; });
    steps.push_back(step);
  }
}

/// A stream's name and columns are then sent once, and not for each sample.
void merge_into(Batch& batch, Chunk later) {
  const auto chunk =
      std::ranges::find(batch, later.stream.id, [](const Chunk& each) { return each.stream.id; });
  // Reports on the node belong to no stream.
  if (chunk == batch.end() || !later.cards.empty() || !chunk->cards.empty()) {
    batch.push_back(std::move(later));
    return;
  }
  chunk->stream = std::move(later.stream);
  for (Sample& sample : later.samples) {
    if (chunk->samples.empty() || sample.at > chunk->samples.back().at) {
      chunk->samples.push_back(std::move(sample));
    }
  }
  update_steps(chunk->steps, later.steps);
  chunk->last = later.last;
}

int64_t weight_of(const Batch& batch) {
  return std::ssize(batch) + samples_in(batch);
}

int64_t on_disk(int64_t bytes) {
  return (bytes + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
}

}  // namespace

int64_t samples_in(const Batch& batch) {
  int64_t count = 0;
  for (const Chunk& chunk : batch) {
    count += std::ssize(chunk.samples);
  }
  return count;
}

Result<std::shared_ptr<Outbox>> Outbox::open(const std::string& folder, Bytes most) {
  std::error_code ignored;
  if (std::filesystem::create_directories(folder, ignored)) {
    chmod(folder.c_str(), 0700);
  }
  File lock(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock.is_open() || access(folder.c_str(), W_OK) != 0) {
    return fail("cannot keep a spool in {}: {}; name another folder with --spool",
                printable(folder), ignored ? ignored.message() : system_error_text());
  }
  if (flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return fail("another agent is using the spool {}; give each its own with --spool",
                printable(folder));
  }
  std::shared_ptr<Outbox> outbox(new Outbox(folder, most, std::move(lock)));
  TRY(outbox->recover());
  return outbox;
}

std::string Outbox::path_of(int64_t segment) const {
  return fmt::format("{}/{:012}.spool", folder_, segment);
}

Result<Outbox::Contents> Outbox::read(const std::string& path) {
  if (std::error_code error; !std::filesystem::exists(path, error) && !error) {
    return Contents();
  }
  TRY_ASSIGN(const auto spool, formats::read_spool(path, formats::kLargestSpoolRecord));
  Contents contents{.damaged = spool.damaged + spool.unknown};
  for (const std::string& record : spool.records) {
    auto batch = formats::decode_batch(record);
    if (!batch.ok()) {
      ++contents.damaged;
      continue;
    }
    for (Chunk& chunk : *batch) {
      merge_into(contents.batch, std::move(chunk));
    }
  }
  return contents;
}

Status Outbox::recover() {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, error)) {
    const auto number = parse_integer(entry.path().stem().string());
    std::error_code unsized;
    const auto size = static_cast<int64_t>(entry.file_size(unsized));
    if (number > 0 && number < kMaxSeconds && !unsized &&
        entry.path().filename() == std::filesystem::path(path_of(*number)).filename()) {
      segments_[*number] = size;
      counts_.bytes += on_disk(size);
      next_segment_ = std::max(next_segment_, *number + 1);
    }
  }
  if (error) {
    return fail("cannot list {}: {}", printable(folder_), error.message());
  }
  for (const std::string& path : {folder_ + "/streams", path_of(next_segment_ - 1)}) {
    if (const auto contents = read(path); contents.ok()) {
      note(contents->batch);
    }
  }
  return {};
}

void Outbox::note(const Batch& batch) {
  streams_changed_ = true;
  for (const Chunk& chunk : batch) {
    if (chunk.last) {
      open_streams_.erase(chunk.stream.id);
      continue;
    }
    Chunk& known = open_streams_[chunk.stream.id];
    known.stream = chunk.stream;
    known.steps = chunk.steps;
    for (const Sample& sample : chunk.samples) {
      known.samples.resize(1);
      Sample& latest = known.samples.front();
      latest.at = std::max(latest.at, sample.at);
      // A counter that the last sample lacks must still not fall.
      for (size_t i = 0; i < kMetrics; ++i) {
        latest.values[i] = std::max(latest.values[i], sample.values[i]);
      }
    }
  }
}

/// Without fsync: it matters only while the jobs that it names may be running.
Status Outbox::save_streams() {
  if (!streams_changed_) {
    return {};
  }
  Batch batch;
  for (const auto& [id, chunk] : open_streams_) {
    batch.push_back(chunk);
  }
  const std::string draft = folder_ + "/streams.new";
  unlink(draft.c_str());
  TRY_ASSIGN(const auto writer, formats::SpoolWriter::open(draft));
  TRY(writer.append(formats::encode_batch(batch)));
  if (rename(draft.c_str(), (folder_ + "/streams").c_str()) != 0) {
    return fail("cannot rename {}: {}", printable(draft), system_error_text());
  }
  streams_changed_ = false;
  return {};
}

Status Outbox::add(const Batch& batch) {
  const std::scoped_lock lock(mutex_);
  waiting_[next_batch_++] = batch;
  waiting_weight_ += weight_of(batch);
  Status added = write_waiting();
  note(batch);
  while (waiting_weight_ > kMostWaitingWeight) {
    counts_.dropped_samples += samples_in(waiting_.begin()->second);
    forget_waiting();
  }
  while (counts_.bytes > most_ && segments_.size() > 1) {
    drop_oldest();
  }
  return added;
}

void Outbox::forget_waiting() {
  waiting_weight_ -= weight_of(waiting_.begin()->second);
  waiting_.erase(waiting_.begin());
}

Status Outbox::write_waiting() {
  for (; !waiting_.empty(); forget_waiting()) {
    Status appended = append(waiting_.begin()->second);
    if (appended.ok()) {
      continue;
    }
    // Half a record is harmless only at a segment's end.
    if (std::exchange(writer_, std::nullopt) && segments_.rbegin()->second == 0) {
      erase(segments_.rbegin()->first);
    }
    return appended;
  }
  return {};
}

Status Outbox::append(const Batch& batch) {
  if (writer_ && segments_.rbegin()->second >= kSegmentBytes) {
    writer_.reset();
  }
  if (!writer_) {
    TRY(save_streams());
    TRY_ASSIGN(writer_, formats::SpoolWriter::open(path_of(next_segment_)));
    segments_[next_segment_++] = 0;
  }
  const std::string payload = formats::encode_batch(batch);
  TRY(writer_->append(payload));
  int64_t& size = segments_.rbegin()->second;
  const int64_t before = on_disk(size);
  size += static_cast<int64_t>(payload.size() + formats::kSpoolOverhead);
  counts_.bytes += on_disk(size) - before;
  return {};
}

void Outbox::drop_oldest() {
  const int64_t segment = segments_.begin()->first;
  const auto contents = read(path_of(segment));
  if (counts_.dropped_samples == 0) {
    log("the spool is full, and its oldest samples are being dropped");
  }
  counts_.dropped_samples += contents.ok() ? samples_in(contents->batch) : 0;
  erase(segment);
}

void Outbox::erase(int64_t segment) {
  if (const auto known = segments_.find(segment); known != segments_.end()) {
    unlink(path_of(segment).c_str());
    counts_.bytes -= on_disk(known->second);
    segments_.erase(known);
  }
}

Status Outbox::sync() {
  std::vector<int64_t> due;
  {
    const std::scoped_lock lock(mutex_);
    for (auto each = segments_.lower_bound(unsynced_); each != segments_.end(); ++each) {
      due.push_back(each->first);
      unsynced_ = each->first;
    }
  }
  // Outside the lock: sampling must not wait for the disk.
  for (const int64_t segment : due) {
    const auto file = File::open(path_of(segment));
    if (file.ok() && fdatasync(file->descriptor()) != 0) {
      return fail("cannot write {}: {}", printable(path_of(segment)), system_error_text());
    }
  }
  fsync(lock_.descriptor());
  return {};
}

void Outbox::seal() {
  const std::scoped_lock lock(mutex_);
  if (segments_.size() == 1) {
    writer_.reset();
  }
}

Result<std::optional<Outbox::Parcel>> Outbox::oldest() {
  std::unique_lock lock(mutex_);
  if (segments_.empty() && !waiting_.empty()) {
    Parcel parcel{-waiting_.rbegin()->first};
    for (const auto& [number, batch] : waiting_) {
      for (const Chunk& chunk : batch) {
        merge_into(parcel.batch, chunk);
      }
    }
    return parcel;
  }
  if (segments_.size() <= (writer_ ? 1 : 0)) {
    return std::nullopt;
  }
  const int64_t segment = segments_.begin()->first;
  lock.unlock();
  TRY_ASSIGN(Contents contents, read(path_of(segment)));
  lock.lock();
  if (contents.damaged > 0 && std::exchange(reported_damaged_, segment) != segment) {
    counts_.damaged_records += contents.damaged;
    log("{} has {} that cannot be read", path_of(segment), count_of(contents.damaged, "record"));
  }
  return Parcel{segment, std::move(contents.batch)};
}

void Outbox::remove(int64_t segment) {
  const std::scoped_lock lock(mutex_);
  if (segment < 0) {
    while (!waiting_.empty() && waiting_.begin()->first <= -segment) {
      forget_waiting();
    }
    return;
  }
  // A restart learns from the newest segment where the streams stand, so that must be saved first.
  if (segments_.size() == 1) {
    if (const Status saved = save_streams(); !saved.ok()) {
      log("{}", saved.error().message);
    }
  }
  erase(segment);
}

std::map<int64_t, Chunk> Outbox::open_streams() const {
  const std::scoped_lock lock(mutex_);
  return open_streams_;
}

Outbox::Counts Outbox::counts() const {
  const std::scoped_lock lock(mutex_);
  return counts_;
}

}  // namespace jobfit::agent
