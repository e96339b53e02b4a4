#include "formats/cuda_trace.h"

#include <cxxabi.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <ctime>
#include <filesystem>
#include <map>
#include <unordered_map>

#include "base/file.h"
#include "base/text.h"
#include "formats/cuda_file.h"

namespace jobfit::formats {
namespace {

namespace fs = std::filesystem;
using namespace cuda_file;

constexpr size_t kEnoughAtOnce = 8192;
constexpr size_t kNameWidth = 512;
constexpr size_t kMostNamesKept = 4096;
constexpr size_t kMostTroubles = 256;
/// A header is in mid-write for far less than this.
constexpr time_t kSettlingSeconds = 10;

constexpr std::array<std::string_view, kLosses> kLossReasons = {
    "CUPTI had no room for them", "CUPTI gave no times for them",
    "they came faster than they were read", "its file could not be written"};

struct Progress {
  uint64_t read = 0;
  std::array<uint64_t, kLosses> told_dropped = {};
  bool told_dormant = false;
  bool told_unreadable = false;
};

bool read_at(const File& file, void* into, uint64_t size, uint64_t offset) {
  return pread(file.descriptor(), into, size, static_cast<off_t>(offset)) ==
         static_cast<ssize_t>(size);
}

bool read_ring(const File& file, void* into, uint64_t size, uint64_t position) {
  return for_stretches(position, size, [&](uint64_t offset, uint64_t done, uint64_t part) {
    return read_at(file, static_cast<char*>(into) + done, part, offset);
  });
}

/// Both steps may fail: the ring bounds the file without holes, and the library counts what it
/// drops for want of a mark. The holes come first, since the mark lets the library write there.
void give_back(const File& file, uint64_t from, uint64_t until) {
  for_stretches(freed_by(from), freed_by(until) - freed_by(from),
                [&](uint64_t offset, uint64_t, uint64_t size) {
                  return fallocate(file.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                                   static_cast<off_t>(offset), static_cast<off_t>(size)) == 0;
                });
  const Mark mark{until, ~until};
  std::ignore = pwrite(file.descriptor(), &mark, sizeof mark, kMarkAt);
}

std::string readable_name(const std::string& symbol) {
  // Without the prefix, a kernel named "f" would be taken for the type float.
  const std::unique_ptr<char, void (*)(void*)> plain(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr)
                               : nullptr,
      std::free);
  const std::string_view name = plain ? std::string_view(plain.get()) : symbol;
  return shorten(clean_text(name.substr(0, 4 * kNameWidth)), kNameWidth);
}

}  // namespace

struct CudaTraceReader::State {
  std::string folder;
  std::map<std::string, Progress> files;
  /// The next turn starts after this file, so that a busy process starves no other.
  std::string served;
  std::unordered_map<std::string, std::string> names;
  std::vector<std::string> troubles;

  void tell(std::string trouble) {
    if (troubles.size() < kMostTroubles) {
      troubles.push_back(std::move(trouble));
    }
  }

  void tell_unreadable(const std::string& path, std::string_view why) {
    if (!std::exchange(files[path].told_unreadable, true)) {
      tell(fmt::format("the CUDA trace {} {}", printable(path), why));
    }
  }

  void tell_of(const Header& header, Progress& progress) {
    if (header.dormant[0] != 0 && !std::exchange(progress.told_dormant, true)) {
      const std::string_view why(header.dormant.data(),
                                 strnlen(header.dormant.data(), header.dormant.size()));
      tell(fmt::format("process {} records no CUDA activity: {}", header.pid,
                       printable(clean_text(why))));
    }
    for (size_t loss = 0; loss < kLosses; ++loss) {
      const uint64_t count = header.dropped[loss];
      uint64_t& told = progress.told_dropped[loss];
      // A count that grows for days is told only when it doubles, and at the end.
      if (count > told && (header.ended != 0 || count / 2 >= told)) {
        told = count;
        tell(fmt::format(
            "process {} dropped {}{} of its CUDA records: {}{}", header.pid,
            header.ended != 0 ? "" : "at least ", count, kLossReasons[loss],
            loss == kUnwritten ? fmt::format(" ({})", std::strerror(header.error)) : ""));
      }
    }
  }

  const std::string& name_of(std::string_view symbol) {
    if (names.size() >= kMostNamesKept) {
      names.clear();
    }
    const auto [place, is_new] = names.try_emplace(std::string(symbol));
    if (is_new) {
      place->second = readable_name(place->first);
    }
    return place->second;
  }

  bool parse_block(std::string_view block, int pid, std::vector<CudaActivity>& into) {
    std::vector<std::string> named;
    for (Record record; block.size() >= sizeof record;) {
      std::memcpy(&record, block.data(), sizeof record);
      block.remove_prefix(sizeof record);
      if (record.kind > kOtherCopy || record.start <= 0 || record.end < record.start ||
          record.value < 0 || record.device > INT32_MAX ||
          record.name_size > std::min(block.size(), kLongestName)) {
        return false;
      }
      if (record.name_size > 0) {
        named.push_back(name_of(block.substr(0, record.name_size)));
        block.remove_prefix(record.name_size);
      }
      const bool is_kernel = record.kind == kKernel;
      if (is_kernel && record.value >= std::ssize(named)) {
        return false;
      }
      into.push_back({.kind = static_cast<CudaActivity::Kind>(record.kind),
                      .name = is_kernel ? named[record.value] : "",
                      .pid = pid,
                      .device = static_cast<int>(record.device),
                      .start = record.start,
                      .end = record.end,
                      .bytes = is_kernel ? 0 : record.value});
    }
    return block.empty();
  }

  /// False at damage.
  bool read_blocks(const File& file, const Header& header, uint64_t& read,
                   std::vector<CudaActivity>& into) {
    std::string block;
    while (read != header.written && into.size() < kEnoughAtOnce) {
      const uint64_t left = header.written - read;
      uint32_t size = 0;
      if (left > kRingSize || !read_ring(file, &size, sizeof size, read) || size == 0 ||
          size > kLongestBlock || sizeof size + size > left) {
        return false;
      }
      block.resize(size);
      if (!read_ring(file, block.data(), size, read + sizeof size) ||
          !parse_block(block, header.pid, into)) {
        return false;
      }
      read += sizeof size + size;
    }
    return true;
  }

  void visit(const std::string& path, std::vector<CudaActivity>& into) {
    const File file(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    struct stat facts = {};
    if (!file.is_open() || fstat(file.descriptor(), &facts) != 0) {
      return tell_unreadable(path, "cannot be opened: " + system_error_text());
    }
    Header header;
    const bool is_there = read_at(file, &header, sizeof header, 0) && header.magic == kMagic;
    if (is_there && header.version != kVersion) {
      return tell_unreadable(path, fmt::format("has version {}, not {}: use the library that was "
                                               "built with this jobfit",
                                               header.version, kVersion));
    }
    if (!is_there || header.check != check_of(header)) {
      if (facts.st_mtime < std::time(nullptr) - kSettlingSeconds) {
        tell_unreadable(path, "has no valid header: was the disk full?");
      }
      return;
    }
    Progress& progress = files[path];
    tell_of(header, progress);
    const uint64_t from = progress.read;
    if (!read_blocks(file, header, progress.read, into)) {
      tell_unreadable(path, "is damaged, and some of it is lost");
      progress.read = header.written;
    }
    if (header.ended != 0 && progress.read == header.written && unlink(path.c_str()) == 0) {
      files.erase(path);
    } else if (progress.read > from) {
      give_back(file, progress.read - std::min(progress.read - from, kRingSize), progress.read);
    }
  }
};

CudaTraceReader::CudaTraceReader(std::string folder)
    : state_(std::make_unique<State>(State{.folder = std::move(folder)})) {}
CudaTraceReader::CudaTraceReader(CudaTraceReader&&) noexcept = default;
CudaTraceReader::~CudaTraceReader() = default;

std::vector<CudaActivity> CudaTraceReader::take() {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::directory_iterator entry(state_->folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().native().ends_with(kSuffix)) {
      paths.push_back(entry->path());
    }
  }
  if (error) {
    state_->tell_unreadable(state_->folder, "cannot be listed: " + error.message());
  }
  std::sort(paths.begin(), paths.end());
  std::rotate(paths.begin(), std::upper_bound(paths.begin(), paths.end(), state_->served),
              paths.end());
  std::vector<CudaActivity> found;
  for (const std::string& path : paths) {
    state_->visit(path, found);
    if (found.size() >= kEnoughAtOnce) {
      state_->served = path;
      break;
    }
  }
  return found;
}

std::vector<std::string> CudaTraceReader::take_troubles() {
  return std::exchange(state_->troubles, {});
}

Result<std::string> find_cuda_injection() {
  std::error_code error;
  const fs::path program = fs::read_symlink("/proc/self/exe", error);
  const std::string path = program.parent_path().parent_path() / "lib/jobfit/libjobfit-cupti.so";
  if (error || !fs::is_regular_file(path, error)) {
    return fail(
               "there is no {}: build jobfit where the CUDA toolkit has CUPTI's headers, or with "
               "-DJOBFIT_FETCH_CUPTI=ON",
               printable(path))
        .because(Cause::kNotFound);
  }
  return path;
}

}  // namespace jobfit::formats
