#include "service/import.h"

#include <sys/stat.h>

#include <filesystem>
#include <future>

#include "base/channel.h"
#include "base/text.h"
#include "formats/jobs_csv.h"

namespace jobfit::service {
namespace {

/// Jobs on their way from the reading thread to the writing one. An empty batch means that the
/// file is being read again.
using JobBatch = std::vector<Job>;
constexpr size_t kBatchJobs = 512;

Result<formats::ReadSummary> read_into(Channel<JobBatch>& channel, formats::Input& input,
                                       const formats::ReadOptions& options,
                                       const Progress& progress) {
  JobBatch batch;
  const auto send = [&]() -> Status {
    return channel.send(std::exchange(batch, {})) ? Status()
                                                  : fail("the store stopped taking jobs");
  };
  const auto add = [&](Job&& job) {
    batch.reserve(kBatchJobs);
    batch.push_back(std::move(job));
    return batch.size() == kBatchJobs ? send() : Status();
  };
  const auto restart = [&] {
    batch.clear();
    return send();
  };
  auto summary = formats::read_history(input, options, {add, restart, progress});
  if (!batch.empty()) {
    TRY(send());
  }
  return summary;
}

Status write_from(Channel<JobBatch>& channel, store::Store& store,
                  std::optional<store::JobWriter>& writer) {
  while (auto batch = channel.receive()) {
    if (batch->empty()) {
      writer.reset();
    } else if (!writer) {
      TRY_ASSIGN(store::JobWriter begun, store.write_jobs());
      writer.emplace(std::move(begun));
    }
    for (Job& job : *batch) {
      TRY(writer->add(std::move(job)));
    }
  }
  return {};
}

/// Closes the channel however its scope ends, so that the other thread never waits for ever.
struct Closer {
  Channel<JobBatch>& channel;
  ~Closer() { channel.close(); }
};

formats::ReadOptions with_file_facts(formats::ReadOptions options, const std::string& path) {
  if (struct stat file{}; path != "-" && stat(path.c_str(), &file) == 0) {
    std::error_code error;
    options.path = std::filesystem::absolute(path, error).lexically_normal();
    if (file.st_mtime > 0 && file.st_mtime < kMaxSeconds) {
      options.modified = Time(Seconds(file.st_mtime));
    }
  }
  return options;
}

Result<formats::ReadSummary> transfer(store::Store& store, const std::string& path,
                                      const formats::ReadOptions& options, const Progress& progress,
                                      store::WriteCounts& written) {
  TRY_ASSIGN(formats::Input input, formats::Input::open(path));
  Channel<JobBatch> channel(8);
  auto reading = std::async(std::launch::async, [&] {
    const Closer closer{channel};
    return read_into(channel, input, options, progress);
  });
  const Closer closer{channel};
  std::optional<store::JobWriter> writer;
  TRY(write_from(channel, store, writer));
  TRY_ASSIGN(auto summary, reading.get().within(path == "-" ? "standard input" : printable(path)));
  if (writer) {
    TRY_ASSIGN(written, writer->commit());
  }
  return summary;
}

}  // namespace

Imported import_file(store::Store& store, const std::string& path,
                     const formats::ReadOptions& options, const Progress& progress) {
  Imported imported{.file = path};
  imported.read = transfer(store, path, with_file_facts(options, path), progress, imported.written);
  return imported;
}

Result<int64_t> export_jobs(store::Store& store, const JobFilter& filter,
                            const std::function<Status(std::string_view)>& write,
                            const Progress& progress) {
  TRY_ASSIGN(const int64_t stored, store.job_count());
  std::string text = formats::jobs_csv_header();
  int64_t count = 0;
  TRY(store.read(filter, [&](store::StoredJob&& entry) {
    ++count;
    text += formats::jobs_csv_row(entry.job);
    if (text.size() < 256 * kKiB) {
      return Status();
    }
    progress(amount(entry.row) / amount(stored));
    return write(std::exchange(text, {}));
  }));
  TRY(write(text));
  return count;
}

}  // namespace jobfit::service
