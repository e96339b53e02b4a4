#include "host/parse.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace jobfit::host {
namespace {

/// The number after "key=" among words.
std::optional<int64_t> assigned(std::string_view line, std::string_view key) {
  while (!line.empty()) {
    std::string_view word = take_until(line, ' ');
    if (take_until(word, '=') == key) {
      return parse_count(word);
    }
  }
  return std::nullopt;
}

std::optional<std::string> job_number(std::string_view text) {
  return all_digits(text) && text.size() <= 10 ? std::optional(std::string(text)) : std::nullopt;
}

}  // namespace

std::optional<int64_t> parse_count(std::string_view text) {
  const auto number = parse_integer(trim(text));
  return number >= 0 && number <= kMaxBytes ? number : std::nullopt;
}

std::optional<int64_t> keyed(std::string_view text, std::string_view key) {
  for (size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
    std::string_view rest = text.substr(at + key.size());
    if ((at > 0 && text[at - 1] != '\n') || !(rest.starts_with(' ') || rest.starts_with(':'))) {
      continue;
    }
    std::string_view value = trim(take_until(rest, '\n').substr(1));
    const bool kilobytes = value.ends_with("kB");
    const auto number = parse_count(value.substr(0, value.find_first_of(" \t")));
    if (!number || !kilobytes) {
      return number;
    }
    return *number <= kMaxBytes / kKiB ? std::optional(*number * kKiB) : std::nullopt;
  }
  return std::nullopt;
}

std::vector<int> parse_pids(std::string_view text) {
  std::vector<int> pids;
  for (const std::string_view word : split_words(text)) {
    // A process of another PID namespace is listed as 0.
    if (const auto pid = parse_count(word); pid > 0 && pid <= kMaxCount) {
      pids.push_back(static_cast<int>(*pid));
    }
  }
  return pids;
}

Result<MemoryUse> parse_memory_stat(std::string_view text) {
  const auto part = [&](std::string_view key) { return keyed(text, key).value_or(0); };
  // Both versions count shared memory among the cache, though it cannot be dropped.
  if (const auto anonymous = keyed(text, "total_rss")) {
    const int64_t shared = part("total_shmem");
    return MemoryUse{*anonymous + shared + part("total_swap"),
                     std::max<int64_t>(part("total_cache") - shared, 0),
                     keyed(text, "hierarchical_memory_limit")};
  }
  if (const auto anonymous = keyed(text, "anon")) {
    const int64_t shared = part("shmem");
    const int64_t kernel = part("kernel_stack") + part("pagetables") + part("percpu") +
                           part("sock") + part("slab_unreclaimable");
    return MemoryUse{std::min(*anonymous + shared + kernel, kMaxBytes),
                     std::max<int64_t>(part("file") - shared, 0)};
  }
  return fail("memory.stat has neither anon nor total_rss");
}

Result<int64_t> parse_pressure(std::string_view text) {
  const std::string_view line = take_until(text, '\n');
  const auto microseconds = assigned(line, "total");
  if (!line.starts_with("some ") || !microseconds) {
    return fail("{} is not a line of pressure", quote(line));
  }
  return *microseconds / 1000;
}

IoCounts parse_io_stat(std::string_view text) {
  IoCounts counts;
  while (!text.empty()) {
    const std::string_view line = take_until(text, '\n');
    const auto add = [&](int64_t& sum, std::string_view key) {
      sum = std::min(sum + assigned(line, key).value_or(0), kMaxBytes);
    };
    add(counts.read_bytes, "rbytes");
    add(counts.write_bytes, "wbytes");
    add(counts.read_ops, "rios");
    add(counts.write_ops, "wios");
  }
  return counts;
}

Result<IoCounts> parse_process_io(std::string_view text) {
  const std::array counts = {keyed(text, "rchar"), keyed(text, "wchar"), keyed(text, "syscr"),
                             keyed(text, "syscw")};
  if (std::ranges::count(counts, std::optional<int64_t>()) > 0) {
    return fail("{} is not a process's I/O", quote(text));
  }
  return IoCounts{*counts[0], *counts[1], *counts[2], *counts[3],
                  keyed(text, "read_bytes").value_or(*counts[0]) +
                      keyed(text, "write_bytes").value_or(*counts[1])};
}

Result<ProcessStat> parse_process_stat(std::string_view text) {
  // The name may hold spaces, newlines and brackets.
  const size_t open = text.find('(');
  const size_t close = text.rfind(") ");
  std::array<std::string_view, 25> fields;
  if (open < close && close != std::string_view::npos) {
    std::string_view rest = text.substr(close + 2);
    for (size_t number = 3; number < fields.size(); ++number) {
      fields[number] = take_until(rest, ' ');
    }
  }
  if (fields[3].empty() || fields.back().empty()) {
    return fail("{} is not a process's stat", quote(text));
  }
  // Numbered as in proc(5).
  const auto field = [&](size_t number) {
    return std::min(parse_count(fields[number]).value_or(0), kMaxSeconds);
  };
  constexpr int64_t kForkNoExec = 0x40;
  return ProcessStat{.name = std::string(text.substr(open + 1, close - open - 1)),
                     .state = fields[3].front(),
                     .parent = static_cast<int>(field(4)),
                     .only_forked = (field(9) & kForkNoExec) != 0,
                     .faults = field(10) + field(11) + field(12) + field(13),
                     .cpu = field(14) + field(15),
                     .children_cpu = field(16) + field(17),
                     .threads = field(20),
                     .started = field(22),
                     .resident_pages = field(24)};
}

std::optional<std::string> job_in_title(std::string_view title) {
  return take_until(title, '[') == "slurmstepd: " ? job_number(take_until(title, '.'))
                                                  : std::nullopt;
}

std::optional<std::string> job_in_environment(std::string_view variables) {
  while (!variables.empty()) {
    std::string_view variable = take_until(variables, '\0');
    if (take_until(variable, '=') == "SLURM_JOB_ID") {
      return job_number(variable);
    }
  }
  return std::nullopt;
}

}  // namespace jobfit::host
