#include <algorithm>
#include <tuple>

#include "formats/compression.h"
#include "formats/recording.h"
#include "formats/series_codec.h"
#include "formats/series_column.h"
#include "formats/series_layout.h"

namespace jobfit::formats {
namespace {

using namespace series_layout;

constexpr size_t kMostUnpacked = 32 * kMiB;
constexpr size_t kMostInMemory = 128 * kMiB;

template <class T>
std::optional<T> unpack_optional(Unpacker& in) {
  return in.number() == 0 ? std::nullopt : std::optional(T(static_cast<int64_t>(in.number())));
}

Instant unpack_instant(Unpacker& in) {
  return Instant(Millis(static_cast<int64_t>(in.number())));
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

}  // namespace

Result<Batch> decode_batch(std::string_view bytes) {
  if (!bytes.starts_with(kSeriesMark) || bytes.size() == kSeriesMark.size()) {
    return misuse("this is not a batch of jobfit's series");
  }
  if (const char version = bytes[kSeriesMark.size()]; version != kVersion) {
    return misuse("the series are in format {}, and this jobfit knows {}: upgrade jobfit",
                  static_cast<uint8_t>(version), static_cast<uint8_t>(kVersion));
  }
  const auto body = decompress(bytes.substr(kSeriesMark.size() + 1), kMostUnpacked);
  if (!body.ok()) {
    return misuse("the batch of series is damaged: {}", body.error().message);
  }
  if (!*body) {
    return too_large();
  }
  Batch batch;
  Reader reader;
  for (Unpacker chunks(**body); !chunks.done();) {
    if (!reader.read(chunks.text(), batch)) {
      return reader.exhausted() ? too_large()
                                : misuse("chunk {} of the series is malformed", batch.size());
    }
  }
  return batch;
}

}  // namespace jobfit::formats
