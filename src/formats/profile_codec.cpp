#include "formats/profile_codec.h"

#include "base/pack.h"
#include "base/text.h"
#include "formats/compression.h"
#include "formats/recording.h"

namespace jobfit::formats {
namespace {

constexpr char kProfileVersion = 1;
constexpr size_t kMostUnpackedProfile = 4 * kMiB - 64 * kKiB;
constexpr size_t kLongestName = 255;
constexpr int64_t kLatest = kMaxSeconds;
constexpr int64_t kMostWidenings = 32;

int64_t millis(Instant at) {
  return at.time_since_epoch().count();
}

void pack(const Slice& slice, Packer& out) {
  out.number(slice.watched.count());
  out.number(kGauges);
  for (const Level& level : slice.levels) {
    out.real(level.value);
    out.real(level.seconds);
  }
  out.number(slice.spent.size());
  for (const auto& [where, spent] : slice.spent) {
    out.number(where.stack);
    out.number(2 * static_cast<uint64_t>(where.doing) + (where.main_thread ? 1 : 0));
    out.number(spent.time.count());
    out.number(spent.bytes);
  }
}

class ProfileReader {
 public:
  explicit ProfileReader(std::string_view bytes) : in_(bytes) {}

  std::optional<Profile> read() {
    read_head();
    read_stacks();
    profile_.width = kFinestSlice * (int64_t{1} << number(kMostWidenings));
    for (int64_t left = count(kBounds.slices); left > 0 && ok(); --left) {
      const int64_t place = number(kLatest / profile_.width.count());
      const auto [slice, is_new] = profile_.slices.try_emplace(Instant(profile_.width * place));
      sound_ = sound_ && is_new;
      read(slice->second);
    }
    if (number(1) == 1) {
      profile_.last = {stack(), instant(), instant()};
    }
    if (number(1) == 1) {
      HighWater& peak = profile_.peak.emplace(HighWater{number(kMaxBytes), instant()});
      for (int64_t left = count(HighWater::kMostStacks); left > 0 && ok(); --left) {
        const StackId where = stack();
        peak.held[where] = number(kMaxBytes);
      }
    }
    return ok() ? std::optional(std::move(profile_)) : std::nullopt;
  }

 private:
  static constexpr ProfileBounds kBounds{};

  [[nodiscard]] bool ok() const { return sound_ && in_.ok(); }

  int64_t number(int64_t most) {
    const uint64_t value = in_.number();
    sound_ = sound_ && most >= 0 && value <= static_cast<uint64_t>(most);
    return sound_ ? static_cast<int64_t>(value) : 0;
  }
  int64_t count(size_t most) { return number(static_cast<int64_t>(most)); }
  Instant instant() { return Instant(Millis(number(kLatest))); }
  StackId stack() { return static_cast<StackId>(count(profile_.calls.size() - 1)); }

  float real() {
    const float value = in_.real();
    sound_ = sound_ && value >= 0 && value <= amount(kMaxBytes);
    return value;
  }

  std::string text(size_t& room) {
    const std::string_view value = in_.text();
    sound_ = sound_ && value.size() <= room;
    room -= sound_ ? value.size() : 0;
    return sound_ ? clean_text(value) : "";
  }

  void read_head() {
    Stream& stream = profile_.stream;
    stream.id = number(INT64_MAX);
    for (std::string* name : {&stream.cluster, &stream.node, &stream.job_id}) {
      size_t room = kLongestName;
      *name = text(room);
    }
    stream.began = instant();
    if (const int64_t variable = count(kRankVariables.size()); variable > 0) {
      profile_.rank = {static_cast<size_t>(variable - 1), number(kMaxCount)};
    }
    profile_.rate = number(kMaxCount);
    profile_.stacks = number(kMaxBytes);
    profile_.torn = number(kMaxBytes);
  }

  void read_stacks() {
    size_t room = kBounds.text_bytes;
    for (int64_t left = count(kBounds.calls); left > 0 && ok(); --left) {
      profile_.lines.push_back({text(room), text(room), number(INT32_MAX)});
    }
    std::vector<size_t> depths = {0};
    for (int64_t left = count(kBounds.calls); left > 0 && ok(); --left) {
      const StackNode call{stack(), static_cast<uint32_t>(number(std::ssize(profile_.lines) - 1))};
      profile_.calls.push_back(call);
      depths.push_back(depths[call.caller] + 1);
      sound_ = sound_ && depths.back() <= kDeepestStack;
    }
  }

  void read(Slice& slice) {
    slice.watched = Micros(number(kMaxBytes));
    for (size_t place = 0, gauges = in_.count(); place < gauges && ok(); ++place) {
      const Level level{real(), real()};
      if (place < kGauges) {
        slice.levels[place] = level;
      }
    }
    int64_t left = count(entries_);
    for (entries_ -= left; left > 0 && ok(); --left) {
      const StackId where = stack();
      const auto doing = static_cast<size_t>(number(UINT8_MAX));
      const Spent spent{Micros(number(kMaxBytes)), number(kMaxBytes)};
      if (doing / 2 < kDoings) {
        slice.spent[{where, static_cast<Doing>(doing / 2), doing % 2 == 1}] += spent;
      }
    }
  }

  Unpacker in_;
  bool sound_ = true;
  size_t entries_ = kBounds.entries;
  Profile profile_;
};

}  // namespace

std::string encode_profile(const Profile& profile) {
  Packer out;
  const Stream& stream = profile.stream;
  out.number(stream.id);
  for (const std::string* name : {&stream.cluster, &stream.node, &stream.job_id}) {
    out.text(std::string_view(*name).substr(0, kLongestName));
  }
  out.number(millis(stream.began));
  out.number(profile.rank ? profile.rank->variable + 1 : 0);
  if (profile.rank) {
    out.number(profile.rank->number);
  }
  for (const int64_t count : {profile.rate, profile.stacks, profile.torn}) {
    out.number(count);
  }
  out.number(profile.lines.size());
  for (const CodeLine& line : profile.lines) {
    out.text(line.function);
    out.text(line.file);
    out.number(line.line);
  }
  out.number(profile.calls.size() - 1);
  for (const StackNode& call : std::span(profile.calls).subspan(1)) {
    out.number(call.caller);
    out.number(call.line);
  }
  out.number(std::countr_zero(static_cast<uint64_t>(profile.width / kFinestSlice)));
  out.number(profile.slices.size());
  for (const auto& [from, slice] : profile.slices) {
    out.number(from.time_since_epoch() / profile.width);
    pack(slice, out);
  }
  out.number(profile.last ? 1 : 0);
  if (profile.last) {
    out.number(profile.last->stack);
    out.number(millis(profile.last->since));
    out.number(millis(profile.last->until));
  }
  out.number(profile.peak ? 1 : 0);
  if (profile.peak) {
    out.number(profile.peak->bytes);
    out.number(millis(profile.peak->at));
    out.number(profile.peak->held.size());
    for (const auto& [stack, bytes] : profile.peak->held) {
      out.number(stack);
      out.number(bytes);
    }
  }
  return std::string(kProfileMark) + kProfileVersion + compress(out.bytes, Checksum::kWithout);
}

Result<Profile> decode_profile(std::string_view bytes) {
  if (!bytes.starts_with(kProfileMark) || bytes.size() == kProfileMark.size()) {
    return misuse("this is not a profile of jobfit's");
  }
  if (bytes[kProfileMark.size()] != kProfileVersion) {
    return misuse("the profile was written by a later jobfit: upgrade this one");
  }
  const auto body = decompress(bytes.substr(kProfileMark.size() + 1), kMostUnpackedProfile);
  auto profile = body.ok() && *body ? ProfileReader(**body).read() : std::nullopt;
  if (!profile) {
    return misuse("the profile is damaged, or larger than any that jobfit writes");
  }
  return *std::move(profile);
}

}  // namespace jobfit::formats
