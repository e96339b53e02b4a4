#include "base/text.h"
#include "host/collectors.h"
#include "host/parse.h"

namespace jobfit::host {

JobFolder::JobFolder(SharedFolder cgroups, const JobCgroup& job, std::string_view controller)
    : cgroups_(std::move(cgroups)),
      path_(job.place.under(controller)),
      unified_(job.place.unified()) {
  if (path_ == job.place.full()) {
    inode_ = job.inode;
  }
}

Result<const Folder*> JobFolder::get() {
  if (!folder_) {
    TRY_ASSIGN(Folder folder, cgroups_->folder(path_));
    TRY_ASSIGN(const Folder::Facts facts, folder.facts());
    if (inode_ && facts.inode != *inode_) {
      return fail("{} is another attempt's", printable(path_)).because(Cause::kNotFound);
    }
    folder_ = std::move(folder);
  }
  return &*folder_;
}

Result<std::string> JobFolder::read_often(const std::string& name) {
  auto file = open_files_.find(name);
  if (file == open_files_.end()) {
    TRY_ASSIGN(const Folder* folder, get());
    TRY_ASSIGN(KernelFile opened, folder->file(name));
    file = open_files_.emplace(name, std::move(opened)).first;
  }
  return file->second.read();
}

Result<int64_t> JobFolder::count_often(const std::string& name) {
  TRY_ASSIGN(const std::string text, read_often(name));
  if (const auto count = parse_count(text)) {
    return *count;
  }
  return fail("{} holds {}, which is not a number", name, quote(trim(text)));
}

Result<std::vector<std::string>> JobFolder::steps() {
  TRY_ASSIGN(const Folder* folder, get());
  TRY_ASSIGN(auto entries, folder->folders());
  std::vector<std::string> names;
  for (Folder::Entry& entry : entries) {
    if (!step_of(entry.name).empty()) {
      names.push_back(std::move(entry.name));
    }
  }
  return names;
}

}  // namespace jobfit::host
