#include "service/dataset.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "base/process.h"
#include "base/text.h"
#include "service/json.h"

namespace jobfit::service {
namespace {

struct CloseDirectory {
  void operator()(DIR* directory) const { closedir(directory); }
};
using Directory = std::unique_ptr<DIR, CloseDirectory>;

/// Null if it cannot be opened.
Directory open_directory(int parent, const char* name) {
  const int descriptor = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  Directory directory(descriptor < 0 ? nullptr : fdopendir(descriptor));
  if (descriptor >= 0 && !directory) {
    close(descriptor);
  }
  return directory;
}

/// Depth first, so that it holds one open directory a level and no list of entries.
class Walk {
 public:
  Walk(Dataset& dataset, dev_t device)
      : dataset_(dataset),
        device_(device),
        deadline_(deadline_in(dataset.bounds.time)),
        path_(dataset.folder) {}

  void read(DIR* directory, int depth) {
    int64_t entries = 0;
    double bytes = 0;
    const size_t length = path_.size();
    bool whole = false;
    while (dataset_.stopped_by.empty()) {
      errno = 0;
      const dirent* entry = readdir(directory);
      if (entry == nullptr) {
        whole = errno == 0;
        if (!whole) {
          dataset_.unreadable.add(path_);
        }
        break;
      }
      const std::string_view name = entry->d_name;
      if (name != "." && name != ".." && may_go_on()) {
        ++entries;
        path_.append(path_ == "/" ? "" : "/").append(name);
        bytes += visit(dirfd(directory), entry->d_name, depth);
        path_.resize(length);
      }
    }
    dataset_.tally.add_directory(path_, entries, bytes, whole);
  }

 private:
  bool may_go_on() {
    if (dataset_.entries >= dataset_.bounds.entries) {
      dataset_.stopped_by = "entries";
    } else if (std::chrono::steady_clock::now() >= deadline_) {
      dataset_.stopped_by = "time";
    } else {
      ++dataset_.entries;
    }
    return dataset_.stopped_by.empty();
  }

  /// Returns a file's size. One that is unknown is infinite, so that it is not taken for little.
  double visit(int parent, const char* name, int depth) {
    struct stat facts {};
    if (fstatat(parent, name, &facts, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) != 0) {
      dataset_.unreadable.add(path_);
      return INFINITY;
    }
    if (S_ISREG(facts.st_mode)) {
      dataset_.tally.add_file(path_, Bytes(facts.st_size));
      return amount(Bytes(facts.st_size));
    }
    if (!S_ISDIR(facts.st_mode)) {
      dataset_.links += S_ISLNK(facts.st_mode) ? 1 : 0;
    } else if (facts.st_dev != device_) {
      dataset_.other_file_systems.add(path_);
    } else if (depth >= dataset_.bounds.depth) {
      dataset_.too_deep.add(path_);
    } else if (const Directory directory = open_directory(parent, name)) {
      read(directory.get(), depth + 1);
    } else {
      dataset_.unreadable.add(path_);
    }
    return 0;
  }

  Dataset& dataset_;
  dev_t device_;
  Deadline deadline_;
  std::string path_;
};

/// tar would replace an archive that is there, and the others would add to it.
std::string free_stem(const std::string& folder) {
  std::string stem = folder;
  const auto taken = [&](std::string_view suffix) {
    struct stat facts {};
    return lstat((stem + std::string(suffix)).c_str(), &facts) == 0;
  };
  for (int number = 2; std::ranges::any_of(insight::kArchiveSuffixes, taken); ++number) {
    stem = fmt::format("{}-{}", folder, number);
  }
  return stem;
}

Json examples_json(const insight::Instances& instances, const char* size_key = nullptr) {
  Json list = Json::array();
  for (const auto& [path, size] : instances.examples) {
    Json& example = list.emplace_back(Json{{"path", printable(path)}});
    if (size_key != nullptr) {
      example[size_key] = size;
    }
  }
  return list;
}

Json skipped_json(const insight::Instances& instances) {
  return {{"count", instances.count}, {"examples", examples_json(instances)}};
}

}  // namespace

Result<Dataset> check_dataset(const std::string& folder, WalkBounds bounds) {
  std::error_code error;
  Dataset dataset{.folder = std::filesystem::canonical(folder, error).string(), .bounds = bounds};
  const Directory top = error ? nullptr : open_directory(AT_FDCWD, dataset.folder.c_str());
  struct stat facts {};
  if (!top || fstat(dirfd(top.get()), &facts) != 0) {
    return fail("cannot read the folder {}: {}", quote(folder),
                error ? error.message() : system_error_text());
  }
  Walk(dataset, facts.st_dev).read(top.get(), 0);
  dataset.findings = insight::dataset_findings(dataset.tally);
  if (!dataset.findings.empty()) {
    dataset.commands = insight::packing_commands(dataset.folder, free_stem(dataset.folder));
  }
  return dataset;
}

std::string to_json(const Dataset& dataset) {
  Json findings = Json::array();
  for (const insight::DatasetFinding& finding : dataset.findings) {
    findings.push_back({{"id", finding.id},
                        {"title", finding.title},
                        {"evidence", finding.evidence},
                        {"fix", finding.fix},
                        {"commands", dataset.commands},
                        {"count", finding.instances.count},
                        {"among", finding.among},
                        {"examples", examples_json(finding.instances,
                                                   finding.of_files ? "size_bytes" : "entries")}});
  }
  return finish({{"folder", printable(dataset.folder)},
                 {"entries", dataset.entries},
                 {"files", dataset.tally.files},
                 {"directories", dataset.tally.directories},
                 {"size_bytes", whole(dataset.tally.bytes)},
                 {"symbolic_links", dataset.links},
                 {"unreadable", skipped_json(dataset.unreadable)},
                 {"other_file_systems", skipped_json(dataset.other_file_systems)},
                 {"too_deep", skipped_json(dataset.too_deep)},
                 {"stopped_by", text(dataset.stopped_by)},
                 {"findings", std::move(findings)}});
}

}  // namespace jobfit::service
