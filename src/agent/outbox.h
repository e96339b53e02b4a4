#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "formats/spool.h"
#include "job/series.h"

namespace jobfit::agent {

/// The spool: a folder of numbered segments, each a spool file of batches, and the file `streams`,
/// which says where each open stream stood when the newest segment began. One thread adds to it,
/// and another sends from it. What cannot be written, as on a full disk, waits in memory.
class Outbox {
 public:
  struct Parcel {
    /// Its number, or minus that of the last batch if it comes from memory.
    int64_t segment = 0;
    /// A chunk for each stream.
    Batch batch;
  };
  struct Counts {
    int64_t bytes = 0;
    /// To make room, on the disk or in memory.
    int64_t dropped_samples = 0;
    int64_t damaged_records = 0;
  };

  /// Fails if another agent has the folder.
  static Result<std::shared_ptr<Outbox>> open(const std::string& folder, Bytes most);

  /// After a failure the batch is still sent, unless the agent ends or too many follow it.
  Status add(const Batch& batch);

  /// Makes what has been added survive the machine's death.
  Status sync();
  /// If all else has been sent, closes the newest segment so that it can be.
  void seal();
  /// The oldest closed segment, or if there is none what is in memory. It stays until it is
  /// removed.
  Result<std::optional<Parcel>> oldest();
  void remove(int64_t segment);

  /// The streams that have not ended, by id, each with its steps and one sample: the last time, and
  /// each metric's highest value.
  [[nodiscard]] std::map<int64_t, Chunk> open_streams() const;
  [[nodiscard]] Counts counts() const;

 private:
  Outbox(std::string folder, Bytes most, File lock)
      : folder_(std::move(folder)), most_(most.count()), lock_(std::move(lock)) {}

  struct Contents {
    Batch batch;
    int64_t damaged = 0;
  };
  static Result<Contents> read(const std::string& path);

  [[nodiscard]] std::string path_of(int64_t segment) const;
  Status recover();
  Status write_waiting();
  Status append(const Batch& batch);
  void forget_waiting();
  void note(const Batch& batch);
  Status save_streams();
  void erase(int64_t segment);
  void drop_oldest();

  const std::string folder_;
  const int64_t most_;
  const File lock_;

  mutable std::mutex mutex_;
  /// Their sizes, by number.
  std::map<int64_t, int64_t> segments_;
  int64_t next_segment_ = 1;
  /// Of the newest segment, while that is open.
  std::optional<formats::SpoolWriter> writer_;
  /// What has not been written, by a rising number, and its chunks and samples together.
  std::map<int64_t, Batch> waiting_;
  int64_t next_batch_ = 1;
  int64_t waiting_weight_ = 0;
  /// Segments from this one on may not be on the disk yet.
  int64_t unsynced_ = 0;
  int64_t reported_damaged_ = 0;
  std::map<int64_t, Chunk> open_streams_;
  /// The file `streams` lacks something.
  bool streams_changed_ = true;
  Counts counts_;
};

int64_t samples_in(const Batch& batch);

}  // namespace jobfit::agent
