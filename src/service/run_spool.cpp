#include "service/run_spool.h"

#include <algorithm>
#include <filesystem>

#include "base/pack.h"
#include "base/text.h"
#include "formats/series_codec.h"
#include "service/settings.h"
#include "store/values.h"

namespace jobfit::service {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 3> kPrefixes = {"run-", "job-", "part-"};
constexpr std::string_view kSuffix = ".spool";
constexpr size_t kSamplesAChunk = 360;
/// Some years of samples.
constexpr size_t kLargestFile = 512 * kMiB;

enum Field : uint8_t { kAbsent, kNumber, kText };

LocalRun unpack_run(Unpacker& packed) {
  LocalRun run;
  run.command = packed.text();
  run.work_dir = packed.text();
  for_each_field(
      [&](std::string_view, auto& field) {
        // Fields that were added since the file was written are absent.
        const uint64_t kind = packed.done() ? uint64_t{kAbsent} : packed.number();
        if (kind == kNumber) {
          store::load(static_cast<int64_t>(packed.number()), field);
        } else if (kind == kText) {
          store::load(packed.text(), field);
        }
      },
      run.job);
  return run;
}

void append(Chunk&& chunk, Batch& chunks) {
  if (chunks.empty() || chunks.back().samples.size() >= kSamplesAChunk ||
      chunks.back().samples.back().at >= chunk.samples.front().at) {
    chunks.push_back(std::move(chunk));
    return;
  }
  Chunk& whole = chunks.back();
  std::ranges::move(chunk.samples, std::back_inserter(whole.samples));
  for (StepUse& step : chunk.steps) {
    const auto known = std::ranges::find(whole.steps, step.name, &StepUse::name);
    (known != whole.steps.end() ? *known : whole.steps.emplace_back()) = std::move(step);
  }
}

/// False if the record cannot be read.
bool take_record(char kind, std::string_view rest, Spooled& spooled) {
  if (kind == 'E') {
    spooled.finished = true;
  } else if (kind == 'J') {
    Unpacker packed(rest);
    LocalRun run = unpack_run(packed);
    if (!packed.ok()) {
      return false;
    }
    spooled.run = std::move(run);
  } else if (kind == 'C') {
    auto batch = formats::decode_batch(rest);
    if (!batch.ok() || batch->size() != 1 || batch->front().samples.empty()) {
      return false;
    }
    if (std::exchange(spooled.finished, false) || spooled.chunks.empty()) {
      spooled.openings.push_back(batch->front().samples.front());
    }
    append(std::move(batch->front()), spooled.chunks);
  }
  return true;
}

}  // namespace

std::string spool_name(Scope scope, int64_t stream) {
  return fmt::format("{}{:016x}{}", kPrefixes[static_cast<size_t>(scope)], stream, kSuffix);
}

std::optional<Scope> scope_of(std::string_view name) {
  for (size_t place = 0; place < kPrefixes.size(); ++place) {
    if (name.starts_with(kPrefixes[place]) && name.ends_with(kSuffix)) {
      return static_cast<Scope>(place);
    }
  }
  return std::nullopt;
}

Result<std::string> spool_folder() {
  const auto home = data_home();
  if (!home) {
    return fail("there is no home folder to keep series in: set HOME or XDG_DATA_HOME");
  }
  return *home + "/jobfit/spool";
}

Result<std::string> make_spool_folder() {
  TRY_ASSIGN(const fs::path folder, spool_folder());
  std::error_code ignored;
  for (const fs::path& each : {folder.parent_path(), folder}) {
    if (fs::create_directories(each, ignored)) {
      fs::permissions(each, fs::perms::owner_all, ignored);
    }
  }
  return folder.string();
}

bool collect_files(const std::function<bool(std::string_view name)>& wanted,
                   const std::function<Status(const fs::path&)>& collect,
                   std::vector<std::string>& troubles) {
  const auto folder = spool_folder();
  std::error_code error;
  for (fs::directory_iterator file(folder.ok() ? *folder : "", error), end; !error && file != end;
       file.increment(error)) {
    const fs::path& path = file->path();
    std::error_code unknown;
    if (!wanted(path.filename().string()) || !file->is_regular_file(unknown)) {
      continue;
    }
    const Status status = collect(path);
    // Another run may have collected it since the folder was listed.
    if (status.ok() || (!fs::exists(path, unknown) && !unknown)) {
      continue;
    }
    troubles.push_back(
        status.error().within(printable(path.string()) + " is kept for later").message);
    if (status.error().cause == Cause::kBusy || status.error().cause == Cause::kTimeout) {
      return false;
    }
  }
  return true;
}

Result<RunSpool> RunSpool::open(const std::string& name) {
  TRY_ASSIGN(const fs::path folder, make_spool_folder());
  TRY_ASSIGN(auto writer, formats::SpoolWriter::open(folder / name));
  return RunSpool(std::move(writer), folder / name);
}

Status RunSpool::add(const Chunk& chunk) const {
  return writer_.append('C' + formats::encode_batch({chunk}));
}

Status RunSpool::add(const LocalRun& run) const {
  Packer packer;
  packer.text(run.command);
  packer.text(run.work_dir);
  for_each_field(
      [&](std::string_view, const auto& field) {
        const store::Value value = store::stored(field);
        if (const auto number = store::integer_in(value)) {
          packer.number(kNumber);
          packer.number(*number);
        } else if (const std::string_view text = store::bytes_in(value); !text.empty()) {
          packer.number(kText);
          packer.text(text);
        } else {
          packer.number(kAbsent);
        }
      },
      run.job);
  return writer_.append('J' + packer.bytes);
}

Status RunSpool::finish() const {
  return writer_.append("E");
}

Result<Spooled> read_spooled(const std::string& path) {
  TRY_ASSIGN(const formats::SpoolContents contents, formats::read_spool(path, kLargestFile));
  if (contents.unknown > 0) {
    return fail("it was written by a later jobfit: upgrade this one");
  }
  Spooled spooled{.lost = contents.damaged};
  for (const std::string_view record : contents.records) {
    spooled.lost += !record.empty() && take_record(record[0], record.substr(1), spooled) ? 0 : 1;
  }
  return spooled;
}

}  // namespace jobfit::service
