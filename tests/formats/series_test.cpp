#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <zstd.h>

#include "base/pack.h"
#include "formats/series_codec.h"
#include "support/command.h"
#include "support/expect.h"
#include "support/generate.h"
#include "support/series.h"

namespace jobfit::formats {
namespace {

using testing::HasSubstr;

int64_t any_number() {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<int64_t>()) >> below(64);
}

template <class T>
std::optional<T> maybe() {
  return below(4) == 0 ? std::nullopt : std::optional(T(any_number()));
}

Chunk any_chunk() {
  const auto text = [] { return std::string(below(3), static_cast<char>(below(3) * 100)); };
  Chunk chunk{.stream = {any_number(), static_cast<Stream::Observer>(below(2)), text(), text(),
                         text(), maybe<int64_t>(), Instant(Millis(any_number()))},
              .last = below(2) == 0};
  chunk.samples.resize(below(5));
  for (Sample& sample : chunk.samples) {
    sample.at = Instant(Millis(any_number()));
    std::ranges::generate(sample.values, maybe<int64_t>);
    for (int64_t left = below(4); left > 0; --left) {
      sample.programs.push_back({text(), Millis(any_number()), Bytes(any_number())});
    }
    for (const char* uuid : {"", "GPU-a", "MIG-b"}) {
      if (below(3) == 0) {
        std::ranges::generate(sample.gpus.emplace_back(GpuUse{uuid, text()}).values,
                              maybe<int64_t>);
      }
    }
  }
  for (int64_t left = below(3); left > 0; --left) {
    chunk.steps.push_back({text(), maybe<Millis>(), maybe<Bytes>(), maybe<int64_t>()});
  }
  for (int64_t left = below(3); left > 0; --left) {
    const Instant at{Millis(any_number())};
    chunk.cards.push_back(
        {text(), text(), maybe<int64_t>(), maybe<Bytes>(), at,
         std::vector<GpuFlag>(below(3), {text(), text(), at, Instant(Millis(any_number()))})});
  }
  return chunk;
}

std::string framed(std::string_view body) {
  std::string frame(ZSTD_compressBound(body.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), body.data(), body.size(), 1));
  return "JFS\x01" + frame;
}

/// One chunk of job 7 on n1, with these fields after its stream.
std::string with_fields(const std::vector<std::pair<uint64_t, std::string>>& fields) {
  using namespace std::string_literals;
  Packer chunk;
  chunk.number(1);
  chunk.text("\5\0\0\2n1\0017\0\11 and a later addition"s);
  for (const auto& [field, content] : fields) {
    chunk.number(field);
    chunk.text(content);
  }
  Packer body;
  body.text(chunk.bytes);
  return framed(body.bytes);
}

std::string numbers(std::initializer_list<uint64_t> values) {
  Packer out;
  for (const uint64_t value : values) {
    out.number(value);
  }
  return out.bytes;
}

RC_GTEST_PROP(SeriesCodec, AnyBatchComesBackExactly, ()) {
  Batch batch(below(3));
  std::ranges::generate(batch, any_chunk);
  RC_ASSERT((must(decode_batch(encode_batch(batch))) == batch));
  RC_ASSERT(decode_batch(encode_rounded(batch)).ok());
}

RC_GTEST_PROP(SeriesCodec, RoundingKeepsItsStatedPrecision, ()) {
  struct Promise {
    Metric metric;
    bool counter;
    double within;
  };
  const std::array<Promise, 7> promises = {{{Metric::kMemory, false, 0.004},
                                            {Metric::kKernelPeak, false, 0.004},
                                            {Metric::kCache, false, 0.07},
                                            {Metric::kCpu, true, 0.004},
                                            {Metric::kReadBytes, true, 0.07},
                                            {Metric::kIoPressure, true, 0.13},
                                            {Metric::kOomKills, true, 0}}};
  std::vector<Sample> samples(1 + below(20));
  for (size_t at = 0; at < samples.size(); ++at) {
    samples[at].at = kSeriesStart + Millis(at * 10'000 + below(100));
    for (const auto& [metric, counter, within] : promises) {
      samples[at][metric] =
          below(int64_t{1} << below(45)) + (counter && at > 0 ? *samples[at - 1][metric] : 0);
    }
  }
  const auto read = must(decode_batch(encode_rounded({{.samples = samples}}))).at(0).samples;
  for (size_t at = 0; at < samples.size(); ++at) {
    RC_ASSERT((read.at(at).at == samples[at].at));
    for (const Promise& promise : promises) {
      const auto value = [&](const std::vector<Sample>& in) {
        return amount(*in[at][promise.metric] -
                      (promise.counter && at > 0 ? *in[at - 1][promise.metric] : 0));
      };
      const double unit = promise.counter && promise.within > 0 && value(samples) > 0 ? 1 : 0;
      RC_ASSERT(std::abs(value(read) - value(samples)) <= promise.within * value(samples) + unit);
      RC_ASSERT(!promise.counter || read.back()[promise.metric] == samples.back()[promise.metric]);
    }
  }
}

RC_GTEST_PROP(SeriesCodec, DamageIsNeverReadAsOtherFigures, ()) {
  const Batch batch = {any_chunk()};
  std::string bytes = encode_batch(batch);
  RC_ASSERT(!decode_batch(bytes.substr(0, below(std::ssize(bytes)))).ok());
  char& byte = bytes[below(std::ssize(bytes))];
  byte = static_cast<char>(byte ^ (1 + below(255)));
  const auto read = decode_batch(bytes);
  RC_ASSERT((read.ok() ? *read == batch : read.error().wrong_usage));
}

TEST(SeriesCodec, TheFirstFormatStaysReadable) {
  const std::string bytes = contents_of(JOBFIT_SOURCE_DIR "/tests/fixtures/series-1.bin");
  Chunk chunk = watched(accounted_job("7", 1, 60), burst(1, 3, 20, 30));
  chunk.steps = {{"batch", Seconds(120), Bytes(3 * kGiB), 0}};
  // It was written rounded, and holds only values that survive that.
  for (Sample& sample : chunk.samples) {
    sample.programs[0].cpu = Millis(16384);
  }
  EXPECT_TRUE(must(decode_batch(bytes)) == Batch{chunk});
}

TEST(SeriesCodec, WhatALaterReleaseAddsIsPassedOver) {
  const auto batch = must(decode_batch(with_fields({{2, numbers({1, 0, 20})},
                                                    {3, numbers({200, 1, 0, 0, 99, 99})},
                                                    {77, "anything"},
                                                    {3, numbers({3, 1, 0, 0, 0, 10})}})));
  Sample sample{Instant(Millis(10))};
  sample[Metric::kMemory] = 5;
  const Stream stream{.id = 5, .node = "n1", .job_id = "7", .began = Instant(Millis(9))};
  EXPECT_TRUE((batch == Batch{{stream, {sample}}}));
  EXPECT_THAT(error_of(decode_batch("JFS\x02")), HasSubstr("format 2, and this jobfit knows 1"));
  EXPECT_THAT(error_of(decode_batch("{}")), HasSubstr("not a batch"));
}

TEST(SeriesCodec, HostileSizesAreRefused) {
  const auto refusal = [](const std::string& bytes) { return error_of(decode_batch(bytes)); };
  EXPECT_THAT(refusal(framed(std::string(33 * kMiB, '\0'))), HasSubstr("too large"));
  EXPECT_THAT(refusal(with_fields({{2, numbers({1'000'000, 0}) + std::string(1'000'000, '\0')}})),
              HasSubstr("too large"));
  // One long name, for each of many samples.
  const std::string column(10'001, '\0');
  const std::string program = numbers({100'000}) + std::string(100'000, 'x') +
                              numbers({10'000, 0, 0}) + column + column + column;
  EXPECT_THAT(refusal(with_fields({{2, numbers({10'000}) + column}, {4, program}})),
              HasSubstr("too large"));
  EXPECT_THAT(refusal(with_fields({{2, numbers({uint64_t{1} << 60, 0})}})), HasSubstr("malformed"));
  EXPECT_THAT(refusal(with_fields({{2, numbers({1, 0, 2})}, {3, numbers({3, 1, UINT64_MAX, 0})}})),
              HasSubstr("malformed"));
}

}  // namespace
}  // namespace jobfit::formats
