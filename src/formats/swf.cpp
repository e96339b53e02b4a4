#include "formats/swf.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace jobfit::formats {
namespace {

enum SwfField {
  kId,
  kSubmit,
  kWait,
  kRunTime,
  kProcessors,
  kCpuTimeEach,
  kKilobytesEach,
  kRequestedProcessors,
  kRequestedTime,
  kRequestedKilobytesEach,
  kStatus,
  kUser,
  kGroup,
  kProgram,
  kQueue,
  kPartition,
  kFieldCount = 18,
};

/// A negative field is unknown.
using SwfFields = std::array<std::optional<double>, kFieldCount>;

Result<SwfFields> parse_fields(std::string_view line) {
  const auto words = split_words(line);
  if (words.size() != kFieldCount) {
    return fail("the row has {} where the format has 18", count_of(std::ssize(words), "field"));
  }
  SwfFields fields;
  for (size_t i = 0; i < words.size(); ++i) {
    const auto value = parse_real(words[i]);
    if (!value || *value > amount(kMaxSeconds) / 4) {
      return fail("field {} is {}, not a number in range", i + 1, quote(words[i]));
    }
    fields[i] = *value >= 0 ? value : std::nullopt;
  }
  if (!fields[kId] || !fields[kSubmit]) {
    return fail("the job's number or submit time is negative");
  }
  return fields;
}

/// Comments and code fences too.
bool is_blank(std::string_view line) {
  line = trim(line);
  return line.empty() || line.starts_with(';') || line.starts_with("```");
}

std::string label(std::string_view prefix, std::optional<double> number) {
  return number ? fmt::format("{}{:.0f}", prefix, *number) : "";
}

State swf_state(const SwfFields& fields) {
  const auto& status = fields[kStatus];
  if (status == 1) {
    return State::kCompleted;
  }
  if (status != 0 && status != 5) {
    return State::kUnknown;
  }
  // The format has no state for a timeout.
  if (fields[kRequestedTime] > 0 && fields[kRunTime] >= fields[kRequestedTime]) {
    return State::kTimeout;
  }
  return status == 5 ? State::kCancelled : State::kFailed;
}

Job swf_job(const SwfFields& fields, Time origin) {
  const auto count = [&](SwfField field) -> std::optional<int64_t> {
    if (!fields[field]) {
      return std::nullopt;
    }
    return static_cast<int64_t>(std::min(*fields[field], amount(kMaxCount)));
  };
  Job job{.id = label("", fields[kId]), .cpus_requested = count(kRequestedProcessors)};
  job.request = {
      .user = label("u", fields[kUser]),
      .account = label("g", fields[kGroup]),
      .name = label("app", fields[kProgram]),
      .partition = fields[kQueue] ? label("q", fields[kQueue]) : label("p", fields[kPartition]),
      .cpus = count(kProcessors)};
  job.state = swf_state(fields);
  job.submit = origin + to_seconds(*fields[kSubmit]);
  if (fields[kRunTime]) {
    job.start = *job.submit + to_seconds(fields[kWait].value_or(0));
    job.elapsed = to_seconds(*fields[kRunTime]);
  }
  if (fields[kRequestedTime]) {
    job.request.time_limit = to_seconds(*fields[kRequestedTime]);
  }
  const auto processors = amount(job.request.cpus ? job.request.cpus : job.cpus_requested);
  if (processors && fields[kRequestedKilobytesEach]) {
    job.request.memory = to_bytes(*fields[kRequestedKilobytesEach] * *processors * kKiB);
  }
  if (processors && fields[kKilobytesEach]) {
    job.usage.peak_memory = to_bytes(*fields[kKilobytesEach] * *processors * kKiB);
  }
  if (processors && fields[kCpuTimeEach]) {
    job.usage.cpu_time = to_seconds(*fields[kCpuTimeEach] * *processors);
  }
  job.usage.memory_source = Source::kTrace;
  job.usage.cpu_source = Source::kTrace;
  return job;
}

}  // namespace

bool is_swf_row(std::string_view line) {
  return parse_fields(line).ok();
}

std::optional<Time> swf_origin(std::string_view line) {
  if (!trim(take_until(line, ';')).empty() ||
      !same_letters(trim(take_until(line, ':')), "UnixStartTime")) {
    return std::nullopt;
  }
  const auto seconds = parse_integer(trim(line));
  const bool usable = seconds >= 0 && *seconds < kMaxSeconds / 4;
  return usable ? std::optional(Time(Seconds(*seconds))) : std::nullopt;
}

Status read_swf(std::optional<Time> origin, Reading& reading) {
  reading.summary.format = Format::kSwf;
  if (!origin) {
    reading.warn("the file has no UnixStartTime comment, so its dates count from 1970");
  }
  while (true) {
    TRY_ASSIGN(const auto line, reading.peek_row(is_blank));
    if (!line) {
      return {};
    }
    const auto fields = parse_fields(*line);
    if (!fields.ok()) {
      TRY(reading.reject(reading.lines.number(), fields.error().message));
    } else if ((*fields)[kStatus] < 2 || (*fields)[kStatus] > 4) {
      // Statuses 2 to 4 mark parts of a job that also has a row of its own.
      TRY(reading.add_whole_job(swf_job(*fields, origin.value_or(Time()))));
    }
    reading.lines.skip();
  }
}

}  // namespace jobfit::formats
