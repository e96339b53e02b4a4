#include "cli/profile_text.h"

#include "base/text.h"
#include "service/json.h"

namespace jobfit::cli {
namespace {

using service::count_at;
using service::Json;
using service::member;
using service::number_at;
using service::text_at;

constexpr size_t kMostLines = 3;
constexpr size_t kMostFrames = 12;
constexpr size_t kMostRanksNamed = 8;
constexpr double kLeastShare = 0.05;

std::string place_text(const Json& line, bool whole_path = false) {
  const std::string function = shorten(text_at(line, "function"), 80);
  const std::string file = text_at(line, "file");
  if (file.empty()) {
    return function;
  }
  const auto number = count_at(line, "line");
  return fmt::format("{} at {}{}", function,
                     printable(whole_path ? file : file.substr(file.rfind('/') + 1)),
                     number > 0 ? fmt::format(":{}", number) : "");
}

std::string hot_text(const Json& lines, std::string_view prefix = "in") {
  std::string text;
  size_t shown = 0;
  for (const Json& hot : lines) {
    const double share = number_at(hot, "share").value_or(0);
    if (++shown > kMostLines || (shown > 1 && share < kLeastShare)) {
      break;
    }
    const auto grown = number_at(hot, "grown_bytes");
    const Json& leaf = member(hot, "leaf");
    text += fmt::format("    {:>5} {} {}{}\n",
                        grown ? format_size(to_bytes(*grown)) : format_share(share), prefix,
                        place_text(hot), leaf.is_null() ? "" : ", down in " + place_text(leaf));
  }
  return text;
}

std::string moment(double seconds, double length) {
  return length < 120 ? fmt::format("{:.1f} s", seconds) : format_duration(to_seconds(seconds));
}

std::string entry_title(const Json& entry) {
  const std::string node = printable(text_at(entry, "node"));
  return member(entry, "rank").is_null()
             ? "Python on " + node
             : fmt::format("Rank {} on {}", count_at(entry, "rank"), node);
}

std::string cpus_text(const Json& stretch) {
  const auto cpus = number_at(stretch, "cpus");
  const std::string bound = text_at(stretch, "bound");
  if (cpus && bound == "compute") {
    return fmt::format(" on {:.1f} CPUs", *cpus);
  }
  return cpus && *cpus >= 0.1 && bound == "no_python" ? fmt::format(" but used {:.1f} CPUs", *cpus)
                                                      : "";
}

std::string profile_text(const Json& entry, std::optional<double> job_start, const Style& style) {
  const double start = number_at(entry, "start").value_or(0);
  const double length = number_at(entry, "end").value_or(start) - start;
  const auto when = [&](const Json& object, const char* key) {
    return moment(std::max(number_at(object, key).value_or(start) - job_start.value_or(start), 0.0),
                  length);
  };
  std::string text =
      fmt::format("{}: {} in {}\n", style.bold(entry_title(entry)),
                  count_of(count_at(entry, "stacks"), "stack"), moment(length, length));
  for (const Json& stretch : member(entry, "stretches")) {
    text += fmt::format("  From {} to {} it {}{}{}\n{}{}", when(stretch, "from"),
                        when(stretch, "until"), printable(text_at(stretch, "summary")),
                        cpus_text(stretch),
                        member(stretch, "gpu_idle") == true ? " with its GPU idle" : "",
                        hot_text(member(stretch, "lines")),
                        hot_text(member(stretch, "kernels"), "of the GPU's work in"));
  }
  if (const Json& peak = member(entry, "memory_peak"); !member(peak, "functions").empty()) {
    text += fmt::format(
        "  Memory grew to its peak of {} at {}. Where the next sample found each rise:\n{}",
        format_size(Bytes(count_at(peak, "memory_bytes"))), when(peak, "time"),
        hot_text(member(peak, "functions")));
  }
  if (const Json& gpu = member(entry, "gpu_idle"); number_at(gpu, "idle_s") > 0) {
    text += fmt::format(
        "  Its GPU was idle for {} of {}\n{}", moment(number_at(gpu, "idle_s").value_or(0), length),
        moment(number_at(gpu, "known_s").value_or(0), length), hot_text(member(gpu, "functions")));
  }
  return text;
}

std::string stack_text(const Json& stack) {
  std::string text;
  size_t left = stack.size();
  for (const Json& line : stack) {
    text += left-- <= kMostFrames ? fmt::format("    {}\n", place_text(line, true)) : "";
  }
  return (stack.size() > kMostFrames ? "    ...\n" : "") + text;
}

/// "rank 0 is", "ranks 0, 1, 2 are".
std::string ranks_are(const Json& ranks) {
  std::vector<std::string> numbers;
  for (const Json& rank : ranks) {
    if (numbers.size() < kMostRanksNamed) {
      numbers.push_back(printable(service::compact(rank)));
    }
  }
  const size_t more = ranks.size() - numbers.size();
  return fmt::format("rank{} {}{} {}", ranks.size() == 1 ? "" : "s", join(numbers, ", "),
                     more > 0 ? fmt::format(" and {} more", more) : "",
                     ranks.size() == 1 ? "is" : "are");
}

std::string odd_text(const Json& odd, const Style& style) {
  const Json& others = member(odd, "other_ranks");
  return fmt::format(
      "{}{}\n  It is in:\n{}  while {} in:\n{}{}",
      style.bold(entry_title(odd) + " is stuck in another place than the rest"),
      member(odd, "certain") == true ? "" : ", and stopped first, but the fault may be another's",
      stack_text(member(odd, "stack")), ranks_are(member(odd, "usual_ranks")),
      stack_text(member(odd, "usual_stack")),
      others.empty() ? "" : fmt::format("  and {} not there either.\n", ranks_are(others)));
}

}  // namespace

std::string profiles_text(std::string_view document, size_t most_ranks, const Style& style) {
  const auto parsed = service::parse_document(document);
  if (!parsed.ok()) {
    return "";
  }
  std::vector<std::string> parts;
  if (const Json& odd = member(*parsed, "odd_rank"); !odd.is_null()) {
    parts.push_back(odd_text(odd, style));
  }
  const Json& profiles = member(*parsed, "profiles");
  size_t shown = 0;
  for (const Json& entry : profiles) {
    if (shown < most_ranks && !member(entry, "stretches").is_null()) {
      parts.push_back(profile_text(entry, number_at(*parsed, "job_start"), style));
      ++shown;
    }
  }
  if (shown < profiles.size()) {
    const std::string id = text_at(*parsed, "id");
    parts.push_back(fmt::format(
        "{} not shown{}\n", count_of(static_cast<int64_t>(profiles.size() - shown), "profile"),
        id.empty() ? "" : fmt::format(": jobfit profile --job {} --rank N", printable(id))));
  }
  return join(parts, "\n");
}

}  // namespace jobfit::cli
