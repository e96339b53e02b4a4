#include "campaign/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "base/hash.h"
#include "base/process.h"
#include "base/text.h"

namespace jobfit::campaign {
namespace {

constexpr std::string_view kFirstLine = "{\"event\":\"began\",\"version\":1}\n";
constexpr size_t kLargestJournal = 4 * kGiB;
/// For an sbatch that a killed run left behind.
constexpr Seconds kLongestWait(5);

std::string path_in(const std::string& folder) {
  return folder + "/journal.jsonl";
}

Error cannot_write(const std::string& path) {
  return fail("cannot write {}: {}", printable(path), system_error_text());
}

Error taken(const std::string& folder) {
  return fail(
             "another jobfit tune, or an sbatch that it started, is at work on {}. Stopping it is "
             "safe, and jobfit tune status needs no turn",
             printable(folder))
      .because(Cause::kBusy);
}

}  // namespace

Result<Progress> read_progress(const std::string& folder) {
  const std::string path = path_in(folder);
  if (access(path.c_str(), F_OK) != 0 && errno == ENOENT) {
    return Progress();
  }
  TRY_ASSIGN(const std::string text, read_file(path, kLargestJournal));
  return parse_journal(text).within(printable(path));
}

Result<Journal> Journal::open(const std::string& folder) {
  Journal journal;
  journal.path_ = path_in(folder);
  std::error_code error;
  if (std::filesystem::create_directories(folder, error); error) {
    return fail("cannot make {}: {}; name another folder with --state", printable(folder),
                error.message());
  }
  journal.lock_ = File(::open((folder + "/lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!journal.lock_.is_open()) {
    return cannot_write(folder);
  }
  for (const Deadline last = deadline_in(kLongestWait);
       flock(journal.lock_.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;) {
    if (Deadline::clock::now() > last) {
      return taken(folder);
    }
    std::this_thread::sleep_for(Millis(50));
  }
  // Where the file system has no locks, this still keeps out others on this machine.
  journal.claim_ = Claim::take(fmt::format("campaign-{:x}", Hash().with(folder).value()));
  if (!journal.claim_) {
    return taken(folder);
  }
  journal.file_ =
      File(::open(journal.path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  if (!journal.file_.is_open()) {
    return cannot_write(journal.path_);
  }
  TRY_ASSIGN(const std::string text, read_file(journal.path_, kLargestJournal));
  TRY(parse_journal(text).within(printable(journal.path_)));
  const size_t whole = text.rfind('\n') + 1;
  if (whole < text.size() &&
      ftruncate(journal.file_.descriptor(), static_cast<off_t>(whole)) != 0) {
    return cannot_write(journal.path_);
  }
  TRY(journal.file_.write(whole == 0 ? kFirstLine : "").within(printable(journal.path_)));
  // So that the file's name lasts as well as its content.
  fsync(File(::open(folder.c_str(), O_RDONLY | O_CLOEXEC)).descriptor());
  return journal;
}

Status Journal::record(const Events& events, Progress& progress) {
  struct stat ours {};
  struct stat named {};
  if (fstat(file_.descriptor(), &ours) != 0 || stat(path_.c_str(), &named) != 0 ||
      ours.st_ino != named.st_ino) {
    return fail("{} has been moved or removed, so nothing more is submitted", printable(path_));
  }
  std::string lines;
  for (const Event& event : events) {
    TRY(progress.apply(event));
    lines += line_of(event);
  }
  if (!lines.empty() && (!file_.write(lines).ok() || fdatasync(file_.descriptor()) != 0)) {
    return cannot_write(path_);
  }
  return {};
}

void Journal::lend_lock(bool lends) const {
  fcntl(lock_.descriptor(), F_SETFD, lends ? 0 : FD_CLOEXEC);
}

}  // namespace jobfit::campaign
