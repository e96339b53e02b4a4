#include "pyprof/memory.h"

#include <sys/uio.h>

#include <algorithm>
#include <array>

namespace jobfit::pyprof {
namespace {

constexpr size_t kVectorsPerCall = 512;
/// It divides every size of page, so that a block is mapped whole or not at all.
constexpr size_t kBlockSize = 2048;
constexpr size_t kMostBlocks = 8192;

}  // namespace

size_t Memory::read(std::span<const Region> regions, char* into) const {
  std::array<iovec, kVectorsPerCall> remote;
  size_t done = 0;
  while (done < regions.size()) {
    const auto batch = regions.subspan(done, std::min(remote.size(), regions.size() - done));
    iovec local = {into, 0};
    for (size_t i = 0; i < batch.size(); ++i) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): only the kernel follows it
      remote[i] = {reinterpret_cast<void*>(batch[i].address), batch[i].size};
      local.iov_len += batch[i].size;
    }
    ssize_t left = process_vm_readv(pid_, &local, 1, remote.data(), batch.size(), 0);
    for (const Region& region : batch) {
      left -= static_cast<ssize_t>(region.size);
      if (left < 0) {
        return done;
      }
      ++done;
    }
    into += local.iov_len;
  }
  return done;
}

std::optional<std::string> Memory::bytes(Region region) const {
  std::string copy(region.size, '\0');
  return read(region, copy.data()) ? std::optional(std::move(copy)) : std::nullopt;
}

char* Snapshot::room_for(size_t blocks) {
  bytes_.resize(std::max(bytes_.size(), (blocks_.size() + blocks) * kBlockSize));
  return bytes_.data() + blocks_.size() * kBlockSize;
}

void Snapshot::take(const Memory& memory, std::span<const Address> blocks) {
  blocks_.clear();
  runs_.clear();
  for (const Address block : blocks) {
    if (runs_.empty() || runs_.back().address + runs_.back().size != block) {
      runs_.push_back({block, 0});
    }
    runs_.back().size += kBlockSize;
  }
  runs_.resize(memory.read(runs_, room_for(blocks.size())));
  for (const Region& run : runs_) {
    for (size_t offset = 0; offset < run.size; offset += kBlockSize) {
      blocks_.push_back({run.address + offset, blocks_.size() * kBlockSize});
    }
  }
}

const char* Snapshot::find(const Memory& memory, Address address) {
  auto block = std::ranges::lower_bound(blocks_, address, {}, &Block::address);
  if (block == blocks_.end() || block->address != address) {
    if (blocks_.size() >= kMostBlocks) {
      blocks_.clear();
      block = blocks_.end();
    }
    if (!memory.read({address, kBlockSize}, room_for(1))) {
      return nullptr;
    }
    block = blocks_.insert(block, {address, blocks_.size() * kBlockSize});
  }
  block->used = true;
  return bytes_.data() + block->place;
}

bool Snapshot::read(const Memory& memory, Region region, char* into) {
  while (region.size > 0) {
    const size_t offset = region.address % kBlockSize;
    const size_t size = std::min(region.size, kBlockSize - offset);
    const char* block = find(memory, region.address - offset);
    if (block == nullptr) {
      return false;
    }
    into = std::copy_n(block + offset, size, into);
    region = {region.address + size, region.size - size};
  }
  return true;
}

void Snapshot::list_used(std::vector<Address>& blocks) const {
  blocks.clear();
  for (const Block& block : blocks_) {
    if (block.used) {
      blocks.push_back(block.address);
    }
  }
}

}  // namespace jobfit::pyprof
