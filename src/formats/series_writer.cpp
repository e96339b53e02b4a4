#include <algorithm>
#include <map>
#include <utility>

#include "formats/compression.h"
#include "formats/recording.h"
#include "formats/series_codec.h"
#include "formats/series_column.h"
#include "formats/series_layout.h"

namespace jobfit::formats {
namespace {

using namespace series_layout;

constexpr Rounding kFineLevel{7};
constexpr Rounding kCoarseLevel{3};
constexpr Rounding kFineRate{8, true};
constexpr Rounding kRate{4, true};
constexpr Rounding kCoarseRate{3, true};

Rounding rounding_of(Metric metric) {
  switch (metric) {
    case Metric::kCpu:
      return kFineRate;
    case Metric::kMemory:
    case Metric::kKernelPeak:
    case Metric::kThreads:
      return kFineLevel;
    case Metric::kCache:
      return kCoarseLevel;
    case Metric::kOomKills:
      return {};
    case Metric::kReadBytes:
    case Metric::kWriteBytes:
      return kRate;
    default:
      return kCoarseRate;
  }
}

Rounding rounding_of(GpuMetric metric) {
  switch (metric) {
    case GpuMetric::kMemory:
    case GpuMetric::kPower:
      return kFineLevel;
    case GpuMetric::kPcie:
    case GpuMetric::kNvlink:
      return kCoarseLevel;
    default:
      return {};
  }
}

void put(Field field, const Packer& content, Packer& out) {
  out.number(field);
  out.text(content.bytes);
}

void pack_optional(std::optional<int64_t> value, Packer& out) {
  out.number(value ? 1 : 0);
  if (value) {
    out.number(*value);
  }
}

template <class T>
std::optional<int64_t> count_in(const std::optional<T>& value) {
  return value ? std::optional(value->count()) : std::nullopt;
}

/// Which samples a column has values for, as runs: the length of each, and the gap before it.
void pack_places(std::span<const size_t> places, Packer& out) {
  size_t next = 0;
  while (!places.empty()) {
    size_t length = 1;
    while (length < places.size() && places[length] == places[0] + length) {
      ++length;
    }
    out.number(length);
    out.number(places[0] - next);
    next = places[0] + length;
    places = places.subspan(length);
  }
  out.number(0);
}

Packer pack_stream(const Stream& stream) {
  Packer out;
  out.number(stream.id);
  out.number(static_cast<uint64_t>(stream.observer));
  out.text(stream.cluster);
  out.text(stream.node);
  out.text(stream.job_id);
  pack_optional(stream.uid, out);
  out.number(stream.began.time_since_epoch().count());
  return out;
}

/// A column of the intervals, which hardly differ.
Packer pack_times(const std::vector<Sample>& samples) {
  std::vector<int64_t> intervals;
  uint64_t last = 0;
  for (const Sample& sample : samples) {
    const uint64_t at = sample.at.time_since_epoch().count();
    intervals.push_back(static_cast<int64_t>(at - std::exchange(last, at)));
  }
  Packer out;
  out.number(samples.size());
  pack_column(intervals, {}, out);
  return out;
}

/// The values of one metric in those of the `readings` that have it. Nothing if none does.
template <class Kind, class Readings>
std::optional<Packer> pack_metric(Kind metric, const Readings& readings, bool rounded) {
  std::vector<size_t> places;
  std::vector<int64_t> values;
  for (size_t place = 0; const auto& reading : readings) {
    if (const auto& value = reading[metric]) {
      places.push_back(place);
      values.push_back(*value);
    }
    ++place;
  }
  if (places.empty()) {
    return std::nullopt;
  }
  Packer column;
  column.number(static_cast<uint64_t>(metric));
  pack_places(places, column);
  pack_column(values, rounded ? rounding_of(metric) : Rounding(), column);
  return column;
}

void put_metrics(const std::vector<Sample>& samples, bool rounded, Packer& out) {
  for (size_t metric = 0; metric < kMetrics; ++metric) {
    if (const auto column = pack_metric(static_cast<Metric>(metric), samples, rounded)) {
      put(kMetric, *column, out);
    }
  }
}

void put_gpus(const std::vector<Sample>& samples, bool rounded, Packer& out) {
  struct Readings {
    std::vector<size_t> places;
    std::vector<GpuUse> uses;
  };
  std::map<std::pair<std::string_view, std::string_view>, Readings> gpus;
  for (size_t place = 0; place < samples.size(); ++place) {
    for (const GpuUse& use : samples[place].gpus) {
      Readings& readings = gpus[{use.uuid, use.model}];
      if (readings.places.empty() || readings.places.back() != place) {
        readings.places.push_back(place);
        readings.uses.push_back({.values = use.values});
      }
    }
  }
  for (const auto& [name, readings] : gpus) {
    Packer gpu;
    gpu.text(name.first);
    gpu.text(name.second);
    pack_places(readings.places, gpu);
    for (size_t metric = 0; metric < kGpuMetrics; ++metric) {
      if (const auto column = pack_metric(static_cast<GpuMetric>(metric), readings.uses, rounded)) {
        gpu.text(column->bytes);
      }
    }
    gpu.text("");
    put(kGpu, gpu, out);
  }
}

Packer pack_card(const Card& card) {
  Packer out;
  out.text(card.uuid);
  out.text(card.model);
  pack_optional(card.index, out);
  pack_optional(count_in(card.memory), out);
  out.number(card.at.time_since_epoch().count());
  out.number(card.flags.size());
  for (const GpuFlag& flag : card.flags) {
    out.text(flag.kind);
    out.text(flag.evidence);
    out.number(flag.first.time_since_epoch().count());
    out.number(flag.last.time_since_epoch().count());
  }
  return out;
}

void put_programs(const std::vector<Sample>& samples, bool rounded, Packer& out) {
  struct Columns {
    std::vector<size_t> places;
    std::vector<int64_t> ranks, cpu, memory;
  };
  // A name that comes twice in one sample takes a second set of columns.
  std::multimap<std::string_view, Columns> programs;
  for (size_t place = 0; place < samples.size(); ++place) {
    for (int64_t rank = 0; const ProgramUse& use : samples[place].programs) {
      auto [at, end] = programs.equal_range(use.name);
      at = std::find_if(at, end, [&](auto& each) { return each.second.places.back() != place; });
      Columns& columns = (at == end ? programs.emplace(use.name, Columns()) : at)->second;
      columns.places.push_back(place);
      // Where ranks are equal, the reader puts the busiest first.
      columns.ranks.push_back(rounded ? 0 : rank++);
      columns.cpu.push_back(use.cpu.count());
      columns.memory.push_back(use.memory.count());
    }
  }
  for (const auto& [name, columns] : programs) {
    Packer program;
    program.text(name);
    pack_places(columns.places, program);
    pack_column(columns.ranks, {}, program);
    pack_column(columns.cpu, rounded ? kCoarseLevel : Rounding(), program);
    pack_column(columns.memory, rounded ? kCoarseLevel : Rounding(), program);
    put(kProgram, program, out);
  }
}

Packer pack_chunk(const Chunk& chunk, bool rounded) {
  Packer out;
  put(kStream, pack_stream(chunk.stream), out);
  put(kTimes, pack_times(chunk.samples), out);
  put_metrics(chunk.samples, rounded, out);
  put_programs(chunk.samples, rounded, out);
  put_gpus(chunk.samples, rounded, out);
  for (const Card& card : chunk.cards) {
    put(kCard, pack_card(card), out);
  }
  for (const StepUse& use : chunk.steps) {
    Packer step;
    step.text(use.name);
    pack_optional(count_in(use.cpu), step);
    pack_optional(count_in(use.peak_memory), step);
    pack_optional(use.oom_kills, step);
    put(kStep, step, out);
  }
  if (chunk.last) {
    put(kLast, {}, out);
  }
  return out;
}

std::string encode(const Batch& batch, bool rounded) {
  Packer body;
  for (const Chunk& chunk : batch) {
    body.text(pack_chunk(chunk, rounded).bytes);
  }
  return std::string(kSeriesMark) + kVersion + compress(body.bytes, Checksum::kWith);
}

}  // namespace

std::string encode_batch(const Batch& batch) {
  return encode(batch, false);
}

std::string encode_rounded(const Batch& batch) {
  return encode(batch, true);
}

}  // namespace jobfit::formats
