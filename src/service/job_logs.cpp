#include "service/job_logs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <thread>

#include "base/text.h"
#include "formats/hostlist.h"
#include "formats/input.h"
#include "formats/log_lines.h"
#include "script/secrets.h"
#include "service/submit_line.h"

namespace jobfit::service {
namespace {

/// Epilogues write to a log after its job's end, and a file server's clock may differ.
constexpr Seconds kSlack(600);

struct Opened {
  File file;
  int64_t size = 0;
  Time changed;
};

Result<Opened> open_for(const Job& job, const std::string& path) {
  const auto check = [&](const struct stat& facts) -> Status {
    if (!S_ISREG(facts.st_mode)) {
      return fail("it is not a regular file");
    }
    const bool own = getuid() != 0 && job.request.user == current_user();
    return own || user_name(facts.st_uid) == job.request.user
               ? Status()
               : fail("it does not belong to the job's owner");
  };
  struct stat facts {};
  // Opening a device may already do something, so it is looked at first, and again once open.
  if (stat(path.c_str(), &facts) != 0) {
    const Cause cause = errno == ENOENT ? Cause::kNotFound : Cause::kOther;
    return fail("{}", system_error_text()).because(cause);
  }
  TRY(check(facts));
  File file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (!file.is_open() || fstat(file.descriptor(), &facts) != 0) {
    return fail("{}", system_error_text());
  }
  TRY(check(facts));
  return Opened{std::move(file), facts.st_size, Time(Seconds(facts.st_mtime))};
}

/// A fault after the start costs only the rest of the file.
Status judge_file(File file, const std::string& name, bool from_start, Deadline deadline,
                  insight::LogJudge& judge, LogsRead& read) {
  formats::Input input(std::move(file), formats::Input::Content::kLog);
  judge.begin_file(name);
  formats::LogLines lines([&](int64_t number, std::string_view line) {
    judge.add(from_start ? std::optional(number) : std::nullopt, line);
  });
  std::string piece;
  for (bool first = true;; first = false, piece.clear()) {
    const auto more = std::chrono::steady_clock::now() < deadline
                          ? input.append_to(piece)
                          : fail("it takes too long to read");
    if (!more.ok() && first) {
      return more.error();
    }
    if (!more.ok()) {
      read.warnings.push_back(
          fmt::format("read only a part of {}: {}", printable(name), more.error().message));
    }
    lines.take(piece);
    if (!more.ok() || !*more) {
      break;
    }
  }
  lines.finish();
  read.files.push_back(name);
  return {};
}

void conclude(const insight::LogJudge& judge, LogsRead& read) {
  read.verdict = judge.verdict();
  for (auto* sign : {&read.verdict.cause, &read.verdict.passed}) {
    for (insight::LogLine& line :
         *sign ? std::span((*sign)->lines) : std::span<insight::LogLine>()) {
      line.text = script::without_secrets(clean_text(line.text));
    }
  }
}

std::string in_folder(const JobRecord& record, const std::string& path) {
  return path.empty() || path.starts_with('/') ? path : record.texts.work_dir + '/' + path;
}

/// Where the site keeps no scripts, the file may still be there.
std::string script_of(const JobRecord& record) {
  if (record.texts.script) {
    return *record.texts.script;
  }
  const auto line = read_submit_line(record);
  const auto opened =
      open_for(record.job, in_folder(record, line ? line->parsed.script_path.value_or("") : ""));
  std::string text(opened.ok() ? std::min<size_t>(opened->size, script::kMaxScriptBytes) : 0, '\0');
  const auto count = opened.ok() ? opened->file.read(text) : size_t{0};
  return text.substr(0, count.ok() ? *count : 0);
}

/// For standard output and for standard error, the names that it may have, the likeliest first.
std::array<std::vector<std::string>, 2> log_names(const JobRecord& record) {
  const auto hosts =
      formats::expand_hosts(record.job.node_list).value_or(std::vector<std::string>());
  std::array<std::vector<std::string>, 2> names;
  const auto add = [&](size_t stream, const std::string& pattern) {
    if (pattern.starts_with('/') || (!pattern.empty() && !record.texts.work_dir.empty())) {
      names[stream].push_back(in_folder(
          record, slurm::expand_log_name(pattern, record.job, hosts.empty() ? "" : hosts.front())));
    }
  };
  for (const slurm::Ending& ending : record.endings) {
    add(0, ending.output);
    add(1, ending.errors);
  }
  const auto written = written_options(record, script_of(record));
  const auto option = [&](const char* name, const char* otherwise) {
    const script::Option* given = written ? written->find(name) : nullptr;
    return given != nullptr ? given->value.value_or("") : otherwise;
  };
  add(0, option("output", array_of(record.job.id).empty() ? "slurm-%j.out" : "slurm-%A_%a.out"));
  add(1, option("error", ""));
  return names;
}

/// A name with no job's number in it is written over by the next job.
bool is_another_jobs(const Job& job, const std::string& path, Time changed) {
  const std::string_view array = array_of(job.id);
  const bool numbered = path.find(array.empty() ? job.id : array) != std::string::npos ||
                        (!job.raw_id.empty() && path.find(job.raw_id) != std::string::npos);
  return (job.start && changed < *job.start - kSlack) ||
         (!numbered && job.end && changed > *job.end + kSlack);
}

Status judge_job_file(const Job& job, const std::string& path, Bytes most, Deadline deadline,
                      insight::LogJudge& judge, LogsRead& read) {
  TRY_ASSIGN(Opened opened, open_for(job, path));
  if (is_another_jobs(job, path, opened.changed)) {
    return fail(
        "it was last written at another time than the job ran; name it with --log to read it "
        "anyway");
  }
  const int64_t skipped = std::max<int64_t>(opened.size - most.count(), 0);
  if (skipped > 0) {
    lseek(opened.file.descriptor(), skipped, SEEK_SET);
    read.warnings.push_back(fmt::format("read only the last {} of {}: --log reads all of it",
                                        format_size(most), printable(path)));
  }
  return judge_file(std::move(opened.file), path, skipped == 0, deadline, judge, read);
}

LogsRead find_and_read(const JobRecord& record, Bytes most, Deadline deadline) {
  LogsRead read;
  insight::LogJudge judge;
  std::vector<std::string> seen;
  for (const auto& names : log_names(record)) {
    Status status;
    const std::string* tried = nullptr;
    for (const std::string& path : names) {
      if (path == "/dev/null" || std::ranges::count(seen, path) > 0) {
        break;
      }
      const Status each = judge_job_file(record.job, path, most, deadline, judge, read);
      const bool absent = !each.ok() && each.error().cause == Cause::kNotFound;
      if (!absent || tried == nullptr) {
        status = each;
        tried = &path;
      }
      if (!absent) {
        break;
      }
    }
    if (tried != nullptr) {
      seen.push_back(*tried);
    }
    if (!status.ok()) {
      read.warnings.push_back(
          fmt::format("cannot read the log {}: {}", printable(*tried), status.error().message));
    }
  }
  conclude(judge, read);
  return read;
}

}  // namespace

Result<LogsRead> read_named_log(const std::string& path) {
  TRY_ASSIGN(File file, File::open(path));
  LogsRead read;
  insight::LogJudge judge;
  TRY(judge_file(std::move(file), path, true, Deadline::max(), judge, read)
          .within(printable(path)));
  conclude(judge, read);
  return read;
}

LogsRead read_job_logs(const JobRecord& record, Bytes most, Deadline deadline) {
  // Nothing interrupts a call to a file server that has gone, so the thread may be left behind.
  std::packaged_task<LogsRead()> task([=] { return find_and_read(record, most, deadline); });
  auto result = task.get_future();
  std::thread reader(std::move(task));
  if (result.wait_until(deadline + Seconds(2)) != std::future_status::ready) {
    reader.detach();
    return {.warnings = {"cannot read the job's log: its file system does not answer"}};
  }
  reader.join();
  return result.get();
}

}  // namespace jobfit::service
