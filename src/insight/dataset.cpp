#include "insight/dataset.h"

#include <algorithm>

#include "base/text.h"

namespace jobfit::insight {
namespace {

constexpr size_t kExamples = 3;
constexpr int64_t kMostEntries = 1000;
constexpr int64_t kFewEntries = 2;
constexpr Bytes kLittle(kMiB);
constexpr Bytes kTiny(64 * kKiB);
/// Any folder has some near-empty directories and tiny files. They matter from so many on, and
/// from this share of all.
constexpr int64_t kHostOfDirectories = 100;
constexpr int64_t kHostOfFiles = 1000;
constexpr double kNotableShare = 0.25;

bool is_host(const Instances& some, int64_t least, int64_t all) {
  return some.count >= least && amount(some.count) >= kNotableShare * amount(all);
}

/// Bytes that a terminal must not get are written in the $'...' of bash and zsh.
std::string shown_word(const std::string& path) {
  if (printable(path) == path) {
    return shell_word(path);
  }
  std::string word = "$'";
  for (const char c : path) {
    const bool plain = is_letter(c) || is_digit(c) || c == '/' || c == '.' || c == '-' || c == '_';
    word += plain ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return word + "'";
}

std::string number(int64_t count) {
  return format_number(amount(count));
}

}  // namespace

void Instances::add(std::string_view path, int64_t size) {
  ++count;
  const auto place = std::ranges::upper_bound(examples, size, std::greater(), &Example::size);
  if (static_cast<size_t>(place - examples.begin()) < kExamples) {
    examples.insert(place, {std::string(path), size});
    examples.resize(std::min(examples.size(), kExamples));
  }
}

void DatasetTally::add_file(std::string_view path, Bytes size) {
  ++files;
  bytes += amount(size);
  if (size < kTiny) {
    tiny.add(path, size.count());
  }
}

void DatasetTally::add_directory(std::string_view path, int64_t entries, double own_bytes,
                                 bool whole) {
  ++directories;
  if (entries > kMostEntries) {
    crowded.add(path, entries);
  } else if (whole && entries <= kFewEntries && own_bytes < amount(kLittle)) {
    near_empty.add(path, entries);
  }
}

std::vector<DatasetFinding> dataset_findings(const DatasetTally& tally) {
  std::vector<DatasetFinding> findings;
  if (tally.crowded.count > 0) {
    findings.push_back(
        {"crowded_directories", "Too many entries in a directory",
         fmt::format("Directories with more than {} entries: {} of {}. The fullest has {}.",
                     number(kMostEntries), number(tally.crowded.count), number(tally.directories),
                     number(tally.crowded.examples.front().size)),
         "Listing such a directory is slow, and jobs that write to it wait for each other. Pack "
         "the folder into one file, or spread the entries over subdirectories.",
         tally.crowded, tally.directories});
  }
  if (is_host(tally.near_empty, kHostOfDirectories, tally.directories)) {
    findings.push_back(
        {"near_empty_directories", "A host of near-empty directories",
         fmt::format("{} of {} directories have at most {} entries, and less than {} in them.",
                     number(tally.near_empty.count), number(tally.directories), kFewEntries,
                     format_size(kLittle)),
         "Each directory costs a request to the file server, and yields next to nothing. Pack the "
         "folder into one file, or put what the directories' names say into the files' names.",
         tally.near_empty, tally.directories});
  }
  if (is_host(tally.tiny, kHostOfFiles, tally.files)) {
    findings.push_back({"tiny_files", "Many tiny files",
                        fmt::format("{} of {} files are smaller than {}.", number(tally.tiny.count),
                                    number(tally.files), format_size(kTiny)),
                        "Opening such a file takes longer than reading it. Pack the folder into "
                        "one file: a tar to unpack on the node's own disk, a zip to read in "
                        "place, or a squashfs image to mount.",
                        tally.tiny, tally.files, true});
  }
  return findings;
}

// With cd, since tar would read backslashes in the argument of -C as escapes.
std::vector<std::string> packing_commands(const std::string& folder, const std::string& stem) {
  const auto archive = [&](size_t kind) {
    return shown_word(stem + std::string(kArchiveSuffixes[kind]));
  };
  const std::string from = shown_word(folder);
  return {fmt::format("(cd {} && tar --one-file-system -cf {} .)", from, archive(0)),
          fmt::format("(cd {} && zip -0qry {} .)", from, archive(1)),
          fmt::format("mksquashfs {} {}", from, archive(2))};
}

}  // namespace jobfit::insight
