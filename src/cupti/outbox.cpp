#include "cupti/outbox.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <utility>

namespace jobfit::cupti {
namespace {

using namespace cuda_file;

constexpr size_t kMostWaitingBytes = 16 << 20;

bool write_at(int file, const void* bytes, uint64_t size, uint64_t offset) {
  for (uint64_t done = 0; done < size;) {
    const ssize_t count = pwrite(file, static_cast<const char*>(bytes) + done, size - done,
                                 static_cast<off_t>(offset + done));
    if (count <= 0) {
      return false;
    }
    done += count;
  }
  return true;
}

}  // namespace

/// The block follows it in memory, so that from `size` on it is as the ring holds it.
struct Outbox::Letter {
  Letter* next;
  uint32_t records;
  uint32_t size;
};

bool Outbox::address(const char* folder) {
  header_.pid = getpid();
  // A pid comes again after an exec, and in each container.
  timespec now = {};
  clock_gettime(CLOCK_REALTIME, &now);
  return std::snprintf(path_.data(), path_.size(), "%s/%d-%ld%09ld%s", folder, header_.pid,
                       now.tv_sec, now.tv_nsec, kSuffix) < PATH_MAX;
}

void Outbox::post(std::span<const char> block, uint32_t records) {
  const size_t size = sizeof(Letter) + block.size();
  auto* letter = static_cast<Letter*>(
      (waiting_bytes_ += size) <= kMostWaitingBytes ? std::malloc(size) : nullptr);
  if (letter == nullptr) {
    waiting_bytes_ -= size;
    return drop(kBacklog, records);
  }
  *letter = {newest_, records, static_cast<uint32_t>(block.size())};
  std::memcpy(letter + 1, block.data(), block.size());
  while (!newest_.compare_exchange_weak(letter->next, letter)) {
  }
}

Outbox::Letter* Outbox::take_letters() {
  Letter* oldest = nullptr;
  for (Letter* letter = newest_.exchange(nullptr); letter != nullptr;) {
    Letter* older = std::exchange(letter->next, oldest);
    oldest = std::exchange(letter, older);
  }
  return oldest;
}

// It is never kept open: a job that closes every descriptor would give the number to its own file.
int Outbox::open_file() {
  const int file = open(path_.data(), O_RDWR | O_CLOEXEC | (created_ ? 0 : O_CREAT | O_EXCL), 0600);
  if (file < 0) {
    return file;
  }
  created_ = true;
  if (file > STDERR_FILENO) {
    return file;
  }
  // The job has closed a standard stream, and may still print to it.
  const int higher = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(file);
  return higher;
}

void Outbox::append(int file, const Letter& letter) {
  const uint64_t size = sizeof letter.size + letter.size;
  const char* bytes = reinterpret_cast<const char*>(&letter) + offsetof(Letter, size);
  if (file < 0) {
    drop(kUnwritten, letter.records);
  } else if (header_.written + size - freed_by(read_) > kRingSize) {
    drop(kBacklog, letter.records);
  } else if (for_stretches(header_.written, size,
                           [&](uint64_t offset, uint64_t done, uint64_t part) {
                             return write_at(file, bytes + done, part, offset);
                           })) {
    header_.written += size;
  } else {
    header_.error = errno;
    drop(kUnwritten, letter.records);
  }
}

void Outbox::deliver(bool last) {
  Letter* letter = take_letters();
  const auto sealed = [&] {
    for (size_t loss = 0; loss < kLosses; ++loss) {
      header_.dropped[loss] = dropped_[loss];
    }
    header_.ended = last ? 1 : 0;
    return check_of(header_);
  };
  if (letter == nullptr && sealed() == header_.check) {
    return;
  }
  const int file = open_file();
  if (file < 0) {
    header_.error = errno;
  } else if (Mark mark; pread(file, &mark, sizeof mark, kMarkAt) == sizeof mark &&
                        mark.is_whole() && mark.read <= header_.written) {
    read_ = mark.read;
  }
  while (letter != nullptr) {
    append(file, *letter);
    waiting_bytes_ -= sizeof(Letter) + letter->size;
    std::free(std::exchange(letter, letter->next));
  }
  header_.check = sealed();
  if (file < 0 || !write_at(file, &header_, sizeof header_, 0)) {
    // So that the next delivery tries again.
    header_.check = 0;
  }
  if (file >= 0) {
    close(file);
  }
}

}  // namespace jobfit::cupti
