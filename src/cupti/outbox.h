#pragma once

#include <array>
#include <atomic>
#include <climits>
#include <span>

#include "formats/cuda_file.h"

namespace jobfit::cupti {

namespace cuda_file = formats::cuda_file;

/// The way to a process's file. Any thread may `post` and `drop`, which take no lock and touch no
/// file. One thread alone may `deliver`, which waits as long as the disk does.
class Outbox {
 public:
  /// False if the folder's path is too long.
  bool address(const char* folder);
  /// To be written before the first delivery.
  std::span<char> why_dormant() { return header_.dormant; }

  void post(std::span<const char> block, uint32_t records);
  void drop(cuda_file::Loss loss, uint64_t records) { dropped_[loss] += records; }
  void deliver(bool last);

 private:
  struct Letter;

  Letter* take_letters();
  int open_file();
  void append(int file, const Letter& letter);

  std::atomic<Letter*> newest_ = nullptr;
  std::atomic<size_t> waiting_bytes_ = 0;
  std::array<std::atomic<uint64_t>, cuda_file::kLosses> dropped_ = {};

  std::array<char, PATH_MAX> path_ = {};
  bool created_ = false;
  cuda_file::Header header_;
  uint64_t read_ = 0;
};

}  // namespace jobfit::cupti
