#include "cupti/records.h"

#include <cstring>
#include <ctime>

namespace jobfit::cupti {
namespace {

using namespace cuda_file;

// The oldest forms, with which all later ones begin.
using Kernel = CUpti_ActivityKernel4;
using Copy = CUpti_ActivityMemcpy;

/// Gathers records, and gives each name once a block.
class Block {
 public:
  void add(Record record, const char* name, Outbox& outbox) {
    if (size_ + sizeof record + kLongestName > bytes_.size() || name_count_ == names_.size()) {
      post(outbox);
    }
    if (name != nullptr) {
      // CUPTI shares one copy of a name among all the records of a kernel.
      const auto known = std::span(names_).first(name_count_);
      record.value = std::ranges::find(known, name) - known.begin();
      if (record.value == std::ssize(known)) {
        names_[name_count_++] = name;
        record.name_size = static_cast<uint16_t>(strnlen(name, kLongestName));
        std::memcpy(&bytes_[size_ + sizeof record], name, record.name_size);
      }
    }
    std::memcpy(&bytes_[size_], &record, sizeof record);
    size_ += sizeof record + record.name_size;
    ++records_;
  }

  void post(Outbox& outbox) {
    if (records_ > 0) {
      outbox.post({bytes_.data(), size_}, records_);
    }
    size_ = name_count_ = records_ = 0;
  }

 private:
  // Small, since it lies on the stack of whichever thread CUPTI calls on.
  std::array<char, kLongestBlock / 4> bytes_;
  std::array<const char*, 128> names_;
  size_t size_ = 0;
  size_t name_count_ = 0;
  uint32_t records_ = 0;
};

int64_t unix_now() {
  timespec now = {};
  clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

/// What to add to CUPTI's times. Its clock is the Unix one on Linux, but not under WSL.
int64_t clock_offset(const Api& api) {
  int64_t offset = 0;
  int64_t least_doubt = INT64_MAX;
  for (int turn = 0; turn < 3; ++turn) {
    uint64_t stamp = 0;
    const int64_t before = unix_now();
    const CUptiResult result = api.timestamp(&stamp);
    const int64_t after = unix_now();
    const auto theirs = static_cast<int64_t>(stamp);
    if (result != CUPTI_SUCCESS || (before <= theirs && theirs <= after)) {
      return 0;
    }
    if (after - before < least_doubt) {
      least_doubt = after - before;
      offset = before + least_doubt / 2 - theirs;
    }
  }
  return offset;
}

Kind kind_of_copy(uint8_t direction) {
  switch (direction) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
      return kCopyToDevice;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
      return kCopyToHost;
    default:
      return kOtherCopy;
  }
}

}  // namespace

void post_records(const Api& api, std::span<uint8_t> buffer, Outbox& outbox) {
  const int64_t offset = clock_offset(api);
  Block block;
  const auto add = [&](const auto& activity, Kind kind, uint64_t bytes, const char* name) {
    if (activity.start == 0 || activity.end < activity.start) {
      return outbox.drop(kUntimed, 1);
    }
    block.add({.kind = kind,
               .device = activity.deviceId,
               .start = static_cast<int64_t>(activity.start + offset),
               .end = static_cast<int64_t>(activity.end + offset),
               .value = static_cast<int64_t>(bytes)},
              name, outbox);
  };
  CUpti_Activity* activity = nullptr;
  CUptiResult result = CUPTI_SUCCESS;
  while (!buffer.empty() &&
         (result = api.next_record(buffer.data(), buffer.size(), &activity)) == CUPTI_SUCCESS) {
    if (activity->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      const auto& kernel = *reinterpret_cast<const Kernel*>(activity);
      add(kernel, kKernel, 0,
          kernel.name != nullptr && *kernel.name != 0 ? kernel.name : "(unnamed)");
    } else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY ||
               activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
      // The record of a copy between two GPUs begins as that of any other.
      const auto& copy = *reinterpret_cast<const Copy*>(activity);
      add(copy, kind_of_copy(copy.copyKind), copy.bytes, nullptr);
    }
  }
  if (result == CUPTI_ERROR_INVALID_KIND) {
    // A forced flush has handed over a record that is not complete.
    outbox.drop(kUntimed, 1);
  }
  block.post(outbox);
}

}  // namespace jobfit::cupti
