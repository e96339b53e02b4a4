#include "formats/profile_export.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace jobfit::formats {
namespace {

/// Threads are not told apart, only what they were doing. By Doing.
constexpr std::array<std::string_view, kDoings> kLanes = {
    "running", "waiting for the GIL", "waiting on I/O", "waiting", "GPU kernels", "GPU copies"};

std::string json_text(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || static_cast<uint8_t>(c) < ' ') {
      quoted += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

std::string name_of(const CodeLine& line) {
  return line.file.empty() ? line.function
                           : fmt::format("{} ({}:{})", line.function, line.file, line.line);
}

/// The format has no escapes of its own.
std::string folded_name(std::string_view name) {
  std::string safe;
  for (const char c : printable(name)) {
    safe += c == ';' ? "\\x3b" : std::string(1, c);
  }
  return safe;
}

/// Puts commas between the items of a JSON list.
class ListSink {
 public:
  explicit ListSink(const TextSink& sink) : sink_(sink) {}
  void operator()(std::string_view item) {
    sink_(std::exchange(first_, false) ? "\n" : ",\n");
    sink_(item);
  }

 private:
  const TextSink& sink_;
  bool first_ = true;
};

using Paths = std::map<std::vector<uint32_t>, int64_t>;

/// The microseconds of each stack, in an order that keeps those with the same callers together.
Paths paths_in(const Profile& profile, const Slice& slice, size_t lane) {
  Paths paths;
  for (const auto& [where, spent] : slice.spent) {
    if (static_cast<size_t>(where.doing) == lane && where.stack != 0) {
      int64_t& time = paths[profile.path(where.stack)];
      time = std::min(time + spent.time.count(), kMaxBytes);
    }
  }
  return paths;
}

class Trace {
 public:
  Trace(const TextSink& sink, Instant origin) : events_(sink), origin_(origin) {}

  void add(const Exhibit& exhibit) {
    ++process_;
    name("process", 0, exhibit.profile.title());
    name("thread", kLanes.size() + 1, "bound by");
    for (const auto& [from, until, label] : exhibit.stretches) {
      event('X', kLanes.size() + 1, micros(from),
            fmt::format(R"(,"dur":{},"name":{})", Micros(until - from).count(), json_text(label)));
    }
    for (size_t lane = 0; lane < kLanes.size(); ++lane) {
      name("thread", lane + 1, kLanes[lane]);
      add_lane(exhibit.profile, lane);
    }
    for (const auto& [from, slice] : exhibit.profile.slices) {
      for (size_t place = 0; place < kGauges; ++place) {
        if (const auto value = slice.level(static_cast<Gauge>(place))) {
          event(
              'C', 0, micros(from),
              fmt::format(R"(,"name":"{}","args":{{"value":{:.6g}}})", kGaugeKeys[place], *value));
        }
      }
    }
  }

 private:
  [[nodiscard]] int64_t micros(Instant at) const { return Micros(at - origin_).count(); }

  void event(char kind, size_t thread, int64_t at, std::string_view rest) {
    // A viewer takes a thread's id to be unique among all processes.
    events_(fmt::format(R"({{"ph":"{}","pid":{},"tid":{},"ts":{}{}}})", kind, process_ * 10,
                        process_ * 10 + thread, at, rest));
  }

  void name(std::string_view of, size_t thread, std::string_view text) {
    event('M', thread, 0,
          fmt::format(R"(,"name":"{}_name","args":{{"name":{}}})", of, json_text(text)));
  }

  /// A slice does not know the order of its stacks, so each gets its share of the slice's width.
  void add_lane(const Profile& profile, size_t lane) {
    std::vector<uint32_t> open;
    const auto turn_to = [&](const std::vector<uint32_t>& path, int64_t at) {
      const auto shared = static_cast<size_t>(std::ranges::mismatch(open, path).in1 - open.begin());
      for (; open.size() > shared; open.pop_back()) {
        event('E', lane + 1, at, "");
      }
      for (const uint32_t line : std::span(path).subspan(shared)) {
        event('B', lane + 1, at, ",\"name\":" + json_text(name_of(profile.lines[line])));
        open.push_back(line);
      }
    };
    int64_t reached = 0;
    for (const auto& [from, slice] : profile.slices) {
      const Paths paths = paths_in(profile, slice, lane);
      double total = 0;
      for (const auto& [path, time] : paths) {
        total += amount(time);
      }
      const double width = amount(Micros(profile.width).count());
      // Samples do not fall evenly into slices, which is no gap.
      const double scale = width / (total < 0.9 * width ? width : total);
      if (reached != micros(from)) {
        turn_to({}, reached);
      }
      reached = micros(from);
      double done = 0;
      for (const auto& [path, time] : paths) {
        turn_to(path, reached);
        done += amount(time);
        reached = micros(from) + std::llround(done * scale);
      }
    }
    turn_to({}, reached);
  }

  ListSink events_;
  Instant origin_;
  size_t process_ = 0;
};

void write_lane(const Profile& profile, size_t lane, size_t first_frame, ListSink& profiles,
                const TextSink& sink) {
  std::string weights;
  double total = 0;
  ListSink samples(sink);
  for (const auto& [from, slice] : profile.slices) {
    for (const auto& [path, time] : paths_in(profile, slice, lane)) {
      if (weights.empty()) {
        profiles(fmt::format(R"({{"type":"sampled","name":{},"unit":"microseconds","samples":[)",
                             json_text(fmt::format("{}: {}", profile.title(), kLanes[lane]))));
      }
      std::vector<std::string> frames;
      for (const uint32_t line : path) {
        frames.push_back(std::to_string(first_frame + line));
      }
      samples('[' + join(frames, ",") + ']');
      weights += (weights.empty() ? "" : ",") + std::to_string(time);
      total += amount(time);
    }
  }
  if (!weights.empty()) {
    sink(fmt::format(R"(],"weights":[{}],"startValue":0,"endValue":{}}})", weights, total));
  }
}

}  // namespace

void write_folded(std::span<const Exhibit> exhibits, const TextSink& sink) {
  for (const auto& [profile, stretches] : exhibits) {
    std::vector<Spent> totals(profile.calls.size());
    for (const auto& [from, slice] : profile.slices) {
      for (const auto& [where, spent] : slice.spent) {
        totals[where.stack] += spent;
      }
    }
    for (StackId stack = 1; stack < totals.size(); ++stack) {
      if (totals[stack].time == Micros(0)) {
        continue;
      }
      std::vector<std::string> names(exhibits.size() > 1 ? 1 : 0, folded_name(profile.title()));
      for (const uint32_t line : profile.path(stack)) {
        names.push_back(folded_name(name_of(profile.lines[line])));
      }
      const double samples = amount(totals[stack].time.count()) / 1e6 * amount(profile.rate);
      sink(fmt::format("{} {:.0f}\n", join(names, ";"), std::max(samples, 1.0)));
    }
  }
}

void write_speedscope(std::span<const Exhibit> exhibits, const TextSink& sink) {
  sink(R"({"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"jobfit",)"
       R"("shared":{"frames":[)");
  ListSink frames(sink);
  for (const Exhibit& exhibit : exhibits) {
    for (const auto& [function, file, line] : exhibit.profile.lines) {
      frames(fmt::format(
          R"({{"name":{}{}}})", json_text(function),
          file.empty() ? "" : fmt::format(R"(,"file":{},"line":{})", json_text(file), line)));
    }
  }
  sink(R"(]},"profiles":[)");
  ListSink profiles(sink);
  size_t first_frame = 0;
  for (const Exhibit& exhibit : exhibits) {
    for (size_t lane = 0; lane < kLanes.size(); ++lane) {
      write_lane(exhibit.profile, lane, first_frame, profiles, sink);
    }
    first_frame += exhibit.profile.lines.size();
  }
  sink("]}\n");
}

void write_trace(std::span<const Exhibit> exhibits, const TextSink& sink) {
  std::optional<Instant> origin;
  for (const auto& [profile, stretches] : exhibits) {
    if (!profile.slices.empty()) {
      origin = std::min(origin.value_or(Instant::max()), profile.slices.begin()->first);
    }
  }
  sink(fmt::format(R"({{"otherData":{{"start":{}}},"traceEvents":[)",
                   amount(origin.value_or(Instant()).time_since_epoch())));
  Trace trace(sink, origin.value_or(Instant()));
  for (const Exhibit& exhibit : exhibits) {
    trace.add(exhibit);
  }
  sink("]}\n");
}

}  // namespace jobfit::formats
