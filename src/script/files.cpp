#include "script/files.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "script/holes.h"
#include "script/patterns.h"

namespace jobfit::script {
namespace {

constexpr size_t kLargestText = kMiB;
constexpr size_t kStartBytes = 4 * kKiB;
constexpr size_t kDigestedBytes = 64 * kKiB;
constexpr size_t kMostBytes = 32 * kMiB;
constexpr size_t kMostEntries = 20'000;
constexpr int kDeepestFolder = 8;
constexpr size_t kMostComparisons = 100'000;

template <class T>
std::optional<T> record_at(std::string_view bytes, size_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) {
    return std::nullopt;
  }
  T record;
  std::memcpy(&record, bytes.data() + offset, sizeof(T));
  return record;
}

/// Linkers put the note within a file's first page.
std::string_view build_id(std::string_view start) {
  const auto header = record_at<Elf64_Ehdr>(start, 0);
  if (!header || !start.starts_with(ELFMAG) || header->e_ident[EI_CLASS] != ELFCLASS64) {
    return {};
  }
  const auto padded = [](size_t size) { return (size + 3) / 4 * 4; };
  for (size_t index = 0; index < header->e_phnum; ++index) {
    const auto segment = record_at<Elf64_Phdr>(start, header->e_phoff + index * sizeof(Elf64_Phdr));
    if (!segment || segment->p_type != PT_NOTE || segment->p_offset > start.size()) {
      continue;
    }
    const std::string_view notes = start.substr(segment->p_offset, segment->p_filesz);
    for (size_t at = 0; const auto note = record_at<Elf64_Nhdr>(notes, at);) {
      at += sizeof(Elf64_Nhdr) + padded(note->n_namesz);
      if (note->n_type == NT_GNU_BUILD_ID && at < notes.size()) {
        return notes.substr(at, note->n_descsz);
      }
      at += padded(note->n_descsz);
    }
  }
  return {};
}

}  // namespace

std::string path_from(std::string_view folder, std::string_view path) {
  const bool absolute = path.starts_with('/') || !known(path.substr(0, 1));
  std::string whole(absolute || folder == "/" ? "" : folder);
  while (!path.empty()) {
    if (const std::string_view part = take_until(path, '/'); part == "..") {
      whole.resize(std::min(whole.rfind('/'), whole.size()));
    } else if (!part.empty() && part != ".") {
      whole.append("/").append(part);
    }
  }
  return whole.empty() ? "/" : whole;
}

std::string_view base_name(std::string_view path) {
  path = path.substr(0, path.find_last_not_of('/') + 1);
  return path.substr(path.rfind('/') + 1);
}

std::string_view folder_name(std::string_view path) {
  const size_t slash = path.rfind('/', path.find_last_not_of('/'));
  return slash == std::string_view::npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
}

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (folder == "/" || path.size() == folder.size() || path[folder.size()] == '/');
}

bool matches(const std::string& pattern, const std::string& text, int flags) {
  return pattern.size() * text.size() <= kMostComparisons &&
         fnmatch(pattern.c_str(), text.c_str(), flags) == 0;
}

FileFacts Files::facts(const std::string& path) {
  if (blind_ || !known(path)) {
    return {};
  }
  const auto [place, added] = facts_.try_emplace(path);
  if (struct stat status{}; added && stat(path.c_str(), &status) == 0) {
    place->second = {.kind = S_ISREG(status.st_mode)   ? FileKind::kRegular
                             : S_ISDIR(status.st_mode) ? FileKind::kFolder
                                                       : FileKind::kSpecial,
                     .size = status.st_size,
                     .inode = {status.st_dev, status.st_ino},
                     .executable = (status.st_mode & 0111) != 0};
  } else if (added && (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG)) {
    place->second.kind = FileKind::kMissing;
  }
  return place->second;
}

std::optional<std::string> Files::read(const std::string& path, size_t most) {
  const FileFacts about = facts(path);
  if (about.kind != FileKind::kRegular || bytes_ > kMostBytes) {
    return std::nullopt;
  }
  // It may have become a FIFO since.
  const File file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  std::string bytes(std::min<size_t>(about.size, most), '\0');
  bytes_ += std::max(bytes.size(), kStartBytes);
  for (size_t at = 0; at < bytes.size();) {
    const auto count = file.read(std::span(bytes).subspan(at));
    if (!count.ok() || *count == 0) {
      return std::nullopt;
    }
    at += *count;
  }
  return bytes;
}

const std::string* Files::text(const std::string& path) {
  const auto [place, added] = texts_.try_emplace(path);
  if (added && static_cast<size_t>(facts(path).size) <= kLargestText) {
    place->second = read(path, kLargestText);
  }
  return place->second ? &*place->second : nullptr;
}

const std::string& Files::start(const std::string& path) {
  const auto [place, added] = starts_.try_emplace(path);
  if (added) {
    place->second = read(path, kStartBytes).value_or("");
  }
  return place->second;
}

uint64_t Files::identity(const std::string& path) {
  const auto [place, added] = identities_.try_emplace(path);
  if (!added) {
    return place->second;
  }
  if (const std::string_view id = build_id(start(path)); !id.empty()) {
    place->second = Hash().with(id).value();
  } else if (const auto bytes = read(path, kDigestedBytes)) {
    place->second = Hash().with(facts(path).size).with(*bytes).value();
  }
  return place->second;
}

const std::vector<std::string>* Files::names(const std::string& folder) {
  const auto [place, added] = names_.try_emplace(folder);
  if (added && facts(folder).kind == FileKind::kFolder) {
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(folder.c_str()), closedir);
    std::vector<std::string> found;
    while (const dirent* entry =
               stream && entries_ <= kMostEntries ? readdir(stream.get()) : nullptr) {
      if (const std::string_view name = entry->d_name; name != "." && name != "..") {
        found.emplace_back(name);
        ++entries_;
      }
    }
    if (stream && entries_ <= kMostEntries) {
      std::ranges::sort(found);
      place->second = std::move(found);
    }
  }
  return place->second ? &*place->second : nullptr;
}

bool Files::list(const std::string& folder, int depth, Listing& into) {
  const auto* found = depth < kDeepestFolder ? names(folder) : nullptr;
  return found != nullptr && std::ranges::all_of(*found, [&](const std::string& name) {
           const std::string path = path_from(folder, name);
           const FileFacts about =
               name.starts_with('.') ? FileFacts{FileKind::kSpecial} : facts(path);
           if (about.kind == FileKind::kRegular) {
             into.emplace_back(path, about);
           }
           return about.kind == FileKind::kFolder ? list(path, depth + 1, into)
                                                  : about.kind != FileKind::kUnknown;
         });
}

const Files::Listing* Files::below(const std::string& folder) {
  const auto [place, added] = listings_.try_emplace(folder);
  if (Listing listing; added && list(folder, 0, listing)) {
    place->second = std::move(listing);
  }
  return place->second ? &*place->second : nullptr;
}

std::optional<std::vector<std::string>> Files::glob(const std::string& folder,
                                                    std::string_view pattern) {
  std::vector<std::string> found = {""};
  while (!pattern.empty()) {
    const char* slash = pattern.find('/') == std::string_view::npos ? "" : "/";
    const std::string part(take_until(pattern, '/'));
    std::vector<std::string> longer;
    for (const std::string& stem : found) {
      const std::string path = path_from(folder, stem);
      if (part.find_first_of("*?[") == std::string::npos) {
        longer.push_back(stem + unescaped(part) + slash);
      } else if (const auto* inside = names(path)) {
        for (const std::string& name : *inside) {
          if (matches(part, name, FNM_PERIOD)) {
            longer.push_back(stem + name + slash);
          }
        }
      } else if (const FileKind kind = facts(path).kind;
                 kind == FileKind::kUnknown || kind == FileKind::kFolder) {
        return std::nullopt;
      }
      if (longer.size() > kMostEntries) {
        return std::nullopt;
      }
    }
    found = std::move(longer);
  }
  std::erase_if(found, [&](const std::string& path) {
    const FileKind kind = facts(path_from(folder, path)).kind;
    return kind == FileKind::kMissing || (path.ends_with('/') && kind != FileKind::kFolder);
  });
  return found;
}

}  // namespace jobfit::script
