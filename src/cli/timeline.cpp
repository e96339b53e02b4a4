#include "cli/timeline.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/units.h"
#include "service/json.h"

namespace jobfit::cli {
namespace {

using service::Json;
using service::member;
/// A value for each column of the drawing. NaN is unknown.
using Cells = std::vector<double>;

constexpr int kWidth = 60;
constexpr size_t kMostNodes = 4;
constexpr size_t kMostGpus = 8;
constexpr size_t kMostPrograms = 4;
/// A share of time stalled that is worth a line.
constexpr double kNotablePressure = 0.05;

// The document may come from a server of another release, so nothing in it is taken for granted.
const Json& list(const Json& object, const char* key) {
  static const Json kEmpty = Json::array();
  return member(object, key).is_array() ? member(object, key) : kEmpty;
}

double number(const Json& value) {
  return value.is_number() ? value.get<double>() : NAN;
}

double number(const Json& object, const char* key) {
  return number(member(object, key));
}

std::string name(const Json& object, const char* key, size_t width = 24) {
  return shorten(service::text_at(object, key), width);
}

double peak_of(const Cells& cells) {
  double peak = NAN;
  for (const double value : cells) {
    peak = std::fmax(peak, value);
  }
  return peak;
}

std::string size_text(double bytes) {
  return format_size(to_bytes(bytes));
}

std::string rate_text(double bytes) {
  return size_text(bytes) + "/s";
}

std::string time_text(double seconds) {
  return format_duration(to_seconds(seconds));
}

class Drawing {
 public:
  Drawing(const Json& document, const Style& style) : document_(document), style_(style) {
    from_ = number(document, "start");
    until_ = number(document, "end");
    for (const Json& node : list(document, "nodes")) {
      for (const Json& time : list(node, "time")) {
        from_ = std::fmin(from_, number(time));
        until_ = std::fmax(until_, number(time));
      }
    }
  }

  std::string text() {
    const Json& nodes = list(document_, "nodes");
    if (nodes.empty() || !std::isfinite(until_ - from_)) {
      return "";
    }
    const size_t shown = std::min(nodes.size(), kMostNodes);
    for (size_t place = 0; place < shown; ++place) {
      text_ += place > 0 ? "\n" : "";
      draw(nodes[place]);
    }
    if (const size_t all = list(document_, "node_names").size(); all > shown) {
      text_ += fmt::format("\nNot drawn: {}.\n",
                           count_of(static_cast<int64_t>(all - shown), "more node"));
    }
    return text_;
  }

 private:
  [[nodiscard]] int column_at(double time) const {
    const double share = (time - from_) / std::max(until_ - from_, 0.001);
    return std::isnan(share) ? 0 : static_cast<int>(std::clamp(share * kWidth, 0.0, kWidth - 1.0));
  }

  /// A value stands for the time since the one before, but for a gap.
  [[nodiscard]] Cells cells_of(const Json& node, const char* key, const Json* gpu = nullptr) const {
    Cells cells(kWidth, NAN);
    std::vector<bool> in_gap(kWidth);
    for (const Json& gap : list(node, "gaps")) {
      for (int at = column_at(number(gap, "from")) + 1; at < column_at(number(gap, "until"));
           ++at) {
        in_gap[at] = true;
      }
    }
    const Json& times = list(node, "time");
    const Json& values = list(gpu != nullptr ? *gpu : node, key);
    for (size_t place = 0; place < std::min(times.size(), values.size()); ++place) {
      const int last = column_at(number(times[place]));
      const int first = place == 0 ? last : std::min(column_at(number(times[place - 1])) + 1, last);
      for (int at = first; at <= last; ++at) {
        cells[at] = in_gap[at] && at < last ? NAN : std::fmax(cells[at], number(values[place]));
      }
    }
    return cells;
  }

  /// A chart from 0 to `top`.
  void chart(std::string_view label, const Cells& cells, double top, int rows,
             std::string_view top_text) {
    static constexpr std::array<std::string_view, 9> kBlocks = {
        " ", "\u2581", "\u2582", "\u2583", "\u2584", "\u2585", "\u2586", "\u2587", "\u2588"};
    static constexpr std::array<std::string_view, 9> kPlain = {" ", "_", "_", ".", ".",
                                                               ":", ":", "#", "#"};
    const auto& marks = style_.terminal && style_.unicode ? kBlocks : kPlain;
    for (int row = rows - 1; row >= 0; --row) {
      const bool highest = row == rows - 1;
      text_ += fmt::format("{:<9}{:>7} |", highest ? label : "", highest ? top_text : "");
      for (const double value : cells) {
        // Anything known leaves a mark, so that a blank is always a time that nobody watched.
        const double eighths =
            std::isnan(value) ? 0 : std::fmax(1, std::round(value / top * 8 * rows));
        text_ += marks[static_cast<size_t>(std::clamp(eighths - 8 * row, 0.0, 8.0))];
      }
      text_ += "|\n";
    }
  }

  /// Draws use against a node's share of what the job was given, and returns the words for it.
  template <class Format>
  std::string against(std::string_view label, const Cells& cells, double given, double ceiling,
                      Format format) {
    const double peak = peak_of(cells);
    if (std::isnan(peak)) {
      return "";
    }
    const double limit = given / std::fmax(number(document_, "node_count"), 1);
    // Sampling can put use a little over its limit.
    const double top = peak <= limit * 1.05 ? limit : peak;
    chart(label, cells, top, 4, format(top));
    return format(peak) + (std::isnan(limit) ? "" : " of " + format(limit)) +
           (std::isnan(ceiling) ? "" : fmt::format(" (limit {})", format(ceiling)));
  }

  static std::string fact(std::string_view label, std::vector<std::string> parts) {
    std::erase(parts, "");
    return parts.empty() ? "" : fmt::format("{:<9}{}\n", label, join(parts, ", "));
  }

  void draw_rates(const Json& node) {
    for (const auto& [label, key] :
         {std::pair("Read", "read_bytes_per_s"), {"Write", "write_bytes_per_s"}}) {
      if (const Cells cells = cells_of(node, key); peak_of(cells) >= kKiB) {
        chart(label, cells, peak_of(cells), 1, rate_text(peak_of(cells)));
      }
    }
    for (const auto& [label, key] : {std::pair("Throttled", "throttled_cpus"),
                                     {"CPU wait", "cpu_pressure"},
                                     {"Mem wait", "memory_pressure"},
                                     {"I/O wait", "io_pressure"}}) {
      if (const Cells cells = cells_of(node, key); peak_of(cells) >= kNotablePressure) {
        chart(label, cells, 1, 1, "100%");
      }
    }
  }

  /// Returns a line of facts for each.
  std::string draw_gpus(const Json& node) {
    std::string facts;
    const Json& gpus = list(node, "gpus");
    for (size_t place = 0; place < std::min(gpus.size(), kMostGpus); ++place) {
      const Json& gpu = gpus[place];
      const std::string label = fmt::format("GPU {}", static_cast<char>('A' + place));
      const double size = number(gpu, "memory_size_bytes");
      const double peak = number(gpu, "mem_peak_bytes");
      const double busy = number(gpu, "mean_utilisation");
      const double joules = number(gpu, "energy_j");
      if (!std::isnan(busy)) {
        chart(label, cells_of(node, "utilisation", &gpu), 1, gpus.size() > 2 ? 1 : 2, "100%");
      }
      if (peak > 0) {
        const double top = std::fmax(size, peak);
        chart(label + " mem", cells_of(node, "memory_bytes", &gpu), top, 1, size_text(top));
      }
      std::vector<std::string> parts = {
          name(gpu, "model", 40), std::isnan(busy) ? "use unknown" : format_share(busy) + " busy",
          std::isnan(peak) ? "" : size_text(peak) + (size > 0 ? " of " + size_text(size) : ""),
          std::isnan(joules) ? "" : format_number(joules / 3600) + " Wh", name(gpu, "uuid", 15)};
      facts += fact(label, std::move(parts));
    }
    return facts;
  }

  void draw_facts(const Json& node) {
    const auto moved = [&](const char* key, const char* verb) {
      return number(node, key) >= kKiB ? size_text(number(node, key)) + verb : "";
    };
    text_ += fact("I/O", {moved("read_bytes", " read"), moved("write_bytes", " written")});
    std::vector<std::string> programs;
    for (const Json& use : list(node, "programs")) {
      if (programs.size() < kMostPrograms) {
        programs.push_back(fmt::format("{} ({} CPU, {})", name(use, "name"),
                                       time_text(std::fmax(number(use, "cpu_time_s"), 0)),
                                       size_text(std::fmax(number(use, "mem_peak_bytes"), 0))));
      }
    }
    text_ += fact("Busiest", programs);
    if (const double kills = peak_of(cells_of(node, "oom_kills")); kills > 0) {
      text_ += fact("Killed", {format_number(kills) + " for lack of memory"});
    }
    double missed = 0;
    for (const Json& gap : list(node, "gaps")) {
      missed += number(gap, "until") - number(gap, "from");
    }
    text_ += fact("Unseen", {missed >= 1 ? time_text(missed) + " with no samples" : ""});
  }

  void draw(const Json& node) {
    const bool running = member(node, "ended") == false && member(document_, "end").is_null();
    text_ +=
        style_.bold(fmt::format("Timeline on {}{}", name(node, "node"), running ? ", so far" : ""));
    text_ += '\n';
    const std::string memory =
        against("Memory", cells_of(node, "memory_bytes"), number(document_, "mem_request_bytes"),
                number(document_, "mem_limit_bytes"), size_text);
    const double given =
        std::fmin(number(document_, "cpus"), number(document_, "cpu_request_millis") / 1000);
    const std::string cpus = against("CPUs", cells_of(node, "cpus"), given,
                                     number(document_, "cpu_limit_millis") / 1000, format_number);
    const std::string gpus = draw_gpus(node);
    draw_rates(node);
    text_ += fmt::format("{:18}{:<{}}{:>{}}\n", "", time_text(0), kWidth / 2,
                         time_text(until_ - from_), kWidth / 2);
    const double cache = peak_of(cells_of(node, "cache_bytes"));
    text_ +=
        fact("Peak", {memory.empty() ? "" : "memory " + memory, cpus.empty() ? "" : "CPUs " + cpus,
                      cache >= kMiB ? "page cache " + size_text(cache) : ""});
    text_ += gpus;
    draw_facts(node);
  }

  const Json& document_;
  const Style& style_;
  double from_;
  double until_;
  std::string text_;
};

}  // namespace

std::string timeline_text(std::string_view series_document, const Style& style) {
  const Json document = Json::parse(series_document, nullptr, false);
  return Drawing(document, style).text();
}

}  // namespace jobfit::cli
