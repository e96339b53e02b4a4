#include "formats/series_codec.h"

#include <zstd.h>

#include <algorithm>
#include <map>
#include <memory>
#include <new>
#include <utility>

#include "formats/series_column.h"

namespace jobfit::formats {
namespace {

constexpr std::string_view kMagic = "JFS";
/// Raised only for a change that a reader cannot pass over.
constexpr char kVersion = 1;
constexpr size_t kMostUnpacked = 32 * kMiB;
constexpr size_t kMostInMemory = 128 * kMiB;

/// The parts of a chunk. Add at the end only.
enum Field : uint8_t { kStream = 1, kTimes, kMetric, kProgram, kStep, kLast, kGpu, kCard };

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

template <class T>
std::optional<T> unpack_optional(Unpacker& in) {
  return in.number() == 0 ? std::nullopt : std::optional(T(static_cast<int64_t>(in.number())));
}

Instant unpack_instant(Unpacker& in) {
  return Instant(Millis(static_cast<int64_t>(in.number())));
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
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> kContext(
      ZSTD_createCCtx(), ZSTD_freeCCtx);
  std::string bytes = std::string(kMagic) + kVersion;
  const size_t head = bytes.size();
  bytes.resize(head + ZSTD_compressBound(body.bytes.size()));
  ZSTD_CCtx_setParameter(kContext.get(), ZSTD_c_checksumFlag, 1);
  ZSTD_CCtx_setParameter(kContext.get(), ZSTD_c_compressionLevel, 1);
  const size_t size = ZSTD_compress2(kContext.get(), &bytes[head], bytes.size() - head,
                                     body.bytes.data(), body.bytes.size());
  // With room for the worst case, only memory can be lacking.
  if (ZSTD_isError(size) != 0) {
    throw std::bad_alloc();
  }
  bytes.resize(head + size);
  return bytes;
}

/// Reads chunks, and stops before they take too much memory.
class Reader {
 public:
  bool read(std::string_view bytes, Batch& batch) {
    if (!spend(sizeof(Chunk) + bytes.size())) {
      return false;
    }
    Chunk& chunk = batch.emplace_back();
    ranked_.clear();
    bool named = false;
    for (Unpacker fields(bytes); !fields.done();) {
      const uint64_t field = fields.number();
      Unpacker in(fields.text());
      if (!fields.ok() || !read_field(field, in, chunk) || !in.ok()) {
        return false;
      }
      named = named || field == kStream;
    }
    std::ranges::stable_sort(ranked_, [](const Ranked& a, const Ranked& b) {
      return std::tie(a.place, a.rank, b.cpu) < std::tie(b.place, b.rank, a.cpu);
    });
    for (const Ranked& use : ranked_) {
      chunk.samples[use.place].programs.push_back(
          {std::string(use.name), Millis(use.cpu), Bytes(use.memory)});
    }
    return named;
  }

  [[nodiscard]] bool exhausted() const { return spent_ > kMostInMemory; }

 private:
  struct Ranked {
    size_t place;
    int64_t rank;
    int64_t cpu;
    int64_t memory;
    std::string_view name;
  };

  bool spend(size_t bytes) {
    spent_ += bytes;
    return !exhausted();
  }

  /// What follows the known part of a field is passed over, as is a field that is not known.
  bool read_field(uint64_t field, Unpacker& in, Chunk& chunk) {
    switch (field) {
      case kStream:
        return read_stream(in, chunk.stream);
      case kTimes:
        return chunk.samples.empty() && read_times(in, chunk.samples);
      case kMetric:
        return read_metric(in, chunk.samples.size(),
                           [&](size_t place) -> auto& { return chunk.samples[place].values; });
      case kProgram:
        return read_program(in, chunk.samples.size());
      case kStep:
        chunk.steps.push_back({std::string(in.text()), unpack_optional<Millis>(in),
                               unpack_optional<Bytes>(in), unpack_optional<int64_t>(in)});
        return spend(sizeof(StepUse));
      case kLast:
        chunk.last = true;
        return true;
      case kGpu:
        return read_gpu(in, chunk.samples);
      case kCard:
        return read_card(in, chunk.cards.emplace_back());
      default:
        return true;
    }
  }

  static bool read_stream(Unpacker& in, Stream& stream) {
    stream.id = static_cast<int64_t>(in.number());
    // An observer of a later release is not taken to have seen the whole job.
    stream.observer = in.number() == 0 ? Stream::Observer::kAgent : Stream::Observer::kRun;
    stream.cluster = in.text();
    stream.node = in.text();
    stream.job_id = in.text();
    stream.uid = unpack_optional<int64_t>(in);
    stream.began = unpack_instant(in);
    return true;
  }

  bool read_times(Unpacker& in, std::vector<Sample>& samples) {
    const size_t count = in.count();
    if (!spend(count * sizeof(Sample)) || !read_column(in, count, values_[0])) {
      return false;
    }
    samples.reserve(count);
    uint64_t at = 0;
    for (const int64_t interval : values_[0]) {
      at += interval;
      samples.push_back({.at = Instant(Millis(static_cast<int64_t>(at)))});
    }
    return true;
  }

  bool read_places(Unpacker& in, size_t samples) {
    places_.clear();
    size_t next = 0;
    for (uint64_t length = in.number(); length > 0; length = in.number()) {
      const uint64_t skipped = in.number();
      if (skipped > samples - next || length > samples - next - skipped) {
        return false;
      }
      for (next += skipped; length > 0; --length) {
        places_.push_back(next++);
      }
    }
    return in.ok();
  }

  static bool read_column(Unpacker& in, size_t count, std::vector<int64_t>& values) {
    values.resize(count);
    return unpack_column(in, values);
  }

  /// `values_at` gives the array of metrics at a place below `count`.
  template <class ValuesAt>
  bool read_metric(Unpacker& in, size_t count, ValuesAt values_at) {
    const uint64_t metric = in.number();
    if (metric >= std::tuple_size_v<std::remove_cvref_t<decltype(values_at(0))>>) {
      return true;
    }
    if (!read_places(in, count) || !read_column(in, places_.size(), values_[0])) {
      return false;
    }
    for (size_t at = 0; at < places_.size(); ++at) {
      values_at(places_[at])[metric] = values_[0][at];
    }
    return true;
  }

  bool read_gpu(Unpacker& in, std::vector<Sample>& samples) {
    const GpuUse gpu{std::string(in.text()), std::string(in.text())};
    if (!read_places(in, samples.size()) ||
        !spend(places_.size() * (sizeof(GpuUse) + gpu.uuid.size() + gpu.model.size()))) {
      return false;
    }
    const std::vector<size_t> holding = places_;
    for (const size_t place : holding) {
      samples[place].gpus.push_back(gpu);
    }
    const auto values_at = [&](size_t at) -> auto& {
      return samples[holding[at]].gpus.back().values;
    };
    for (std::string_view bytes = in.text(); !bytes.empty(); bytes = in.text()) {
      if (Unpacker column(bytes); !read_metric(column, holding.size(), values_at) || !column.ok()) {
        return false;
      }
    }
    return true;
  }

  bool read_card(Unpacker& in, Card& card) {
    card = {std::string(in.text()), std::string(in.text()), unpack_optional<int64_t>(in),
            unpack_optional<Bytes>(in), unpack_instant(in)};
    const size_t flags = in.count();
    if (!spend(sizeof(Card) + flags * sizeof(GpuFlag))) {
      return false;
    }
    while (card.flags.size() < flags) {
      card.flags.push_back(
          {std::string(in.text()), std::string(in.text()), unpack_instant(in), unpack_instant(in)});
    }
    return true;
  }

  bool read_program(Unpacker& in, size_t samples) {
    const std::string_view name = in.text();
    const auto read = [&](auto& values) { return read_column(in, places_.size(), values); };
    if (!read_places(in, samples) || !spend(places_.size() * (sizeof(ProgramUse) + name.size())) ||
        !std::ranges::all_of(values_, read)) {
      return false;
    }
    for (size_t at = 0; at < places_.size(); ++at) {
      ranked_.push_back({places_[at], values_[0][at], values_[1][at], values_[2][at], name});
    }
    return true;
  }

  size_t spent_ = 0;
  std::vector<size_t> places_;
  std::array<std::vector<int64_t>, 3> values_;
  std::vector<Ranked> ranked_;
};

Error too_large() {
  return misuse("the batch of series is too large: send fewer samples at once");
}

Result<std::string> decompress(std::string_view frame) {
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size == ZSTD_CONTENTSIZE_ERROR || size == ZSTD_CONTENTSIZE_UNKNOWN) {
    return misuse("the batch of series is damaged: it has no zstd frame of a stated size");
  }
  if (size > kMostUnpacked) {
    return too_large();
  }
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> kContext(
      ZSTD_createDCtx(), ZSTD_freeDCtx);
  std::string body(size, '\0');
  const size_t made =
      ZSTD_decompressDCtx(kContext.get(), body.data(), body.size(), frame.data(), frame.size());
  if (made != size) {
    return misuse("the batch of series is damaged: {}", ZSTD_getErrorName(made));
  }
  return body;
}

}  // namespace

std::string encode_batch(const Batch& batch) {
  return encode(batch, false);
}

std::string encode_rounded(const Batch& batch) {
  return encode(batch, true);
}

Result<Batch> decode_batch(std::string_view bytes) {
  if (!bytes.starts_with(kMagic) || bytes.size() == kMagic.size()) {
    return misuse("this is not a batch of jobfit's series");
  }
  if (const char version = bytes[kMagic.size()]; version != kVersion) {
    return misuse("the series are in format {}, and this jobfit knows {}: upgrade jobfit",
                  static_cast<uint8_t>(version), static_cast<uint8_t>(kVersion));
  }
  TRY_ASSIGN(const std::string body, decompress(bytes.substr(kMagic.size() + 1)));
  Batch batch;
  Reader reader;
  for (Unpacker chunks(body); !chunks.done();) {
    if (!reader.read(chunks.text(), batch)) {
      return reader.exhausted() ? too_large()
                                : misuse("chunk {} of the series is malformed", batch.size());
    }
  }
  return batch;
}

}  // namespace jobfit::formats
