#include "slurm/client.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <random>

#include "base/process.h"
#include "base/text.h"

namespace jobfit::slurm {
namespace {

constexpr size_t kMostOutput = 256 * kMiB;

/// Variables that change what the commands print, or which cluster they ask.
constexpr auto kPreferences = std::to_array<std::string_view>(
    {"SACCT_", "SACCTMGR_", "SCONTROL_", "SINFO_", "SPRIO_", "SQUEUE_", "SSHARE_", "SLURM_CLUSTERS",
     "SLURM_BITSTR_LEN", "SLURM_JSON", "SLURM_YAML"});

Launch launch_of(const Words& words) {
  Launch launch{.words = words,
                .environment = {{"SLURM_TIME_FORMAT", "%s"}, {"LC_ALL", "C"}, {"TZ", "UTC0"}}};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string_view rest = *entry;
    const std::string_view name = take_until(rest, '=');
    if (std::ranges::any_of(kPreferences, [&](auto start) { return name.starts_with(start); })) {
      launch.environment.emplace(name, std::nullopt);
    }
  }
  return launch;
}

/// Slurm's last line is its plainest.
std::string last_line(std::string_view text) {
  text = trim(text);
  return shorten(text.substr(text.rfind('\n') + 1), 300);
}

}  // namespace

Status Client::stream(const Words& words,
                      const std::function<Status(std::string_view)>& take) const {
  std::string first_output;
  TRY_ASSIGN(const Captured captured,
             capture(launch_of(words), deadline_in(deadline_), [&](std::string_view piece) {
               first_output.append(first_output.empty() ? piece.substr(0, kKiB) : "");
               return take(piece);
             }));
  if (captured.timed_out) {
    return fail("{} gave no answer within {} s", words.front(), deadline_.count())
        .because(Cause::kTimeout);
  }
  if (captured.exit_code != 0) {
    const std::string said = last_line(captured.errors.empty() ? first_output : captured.errors);
    return fail("{} failed: {}", words.front(),
                said.empty() ? fmt::format("exit code {}", captured.exit_code) : said);
  }
  return {};
}

Result<std::string> Client::run(const Words& words) const {
  std::string output;
  TRY(stream(words, [&](std::string_view piece) -> Status {
    output += piece;
    return output.size() > kMostOutput
               ? fail("{} printed more than {}", words.front(), format_size(Bytes(kMostOutput)))
               : Status();
  }));
  return output;
}

bool is_timeout(const Error& error) {
  return error.cause == Cause::kTimeout;
}

std::string fresh_separator() {
  std::random_device source;
  // Only letters and digits follow the mark, so that no command takes any of it for a format.
  return fmt::format("~{:08x}{:04x}", source(), source() & 0xffff);
}

RowSplitter::RowSplitter(std::string separator, size_t fields, std::function<Status(Row)> visit)
    : separator_(std::move(separator)), fields_(fields), visit_(std::move(visit)) {}

Status RowSplitter::take(std::string_view piece) {
  pending_ += piece;
  std::string_view rest = pending_;
  size_t used = 0;
  std::vector<std::string_view> row;
  while (true) {
    if (row.size() == fields_ && !rest.empty()) {
      if (rest.front() != '\n') {
        return fail("a row has more than the {} fields that were asked for", fields_);
      }
      rest.remove_prefix(1);
      TRY(visit_(row));
      row.clear();
      used = pending_.size() - rest.size();
    }
    const size_t end = rest.find(separator_);
    if (end == std::string_view::npos) {
      break;
    }
    row.push_back(rest.substr(0, end));
    rest.remove_prefix(end + separator_.size());
  }
  pending_.erase(0, used);
  return pending_.size() > kMostOutput ? fail("a row has no end") : Status();
}

Status RowSplitter::finish() const {
  return trim(pending_).empty()
             ? Status()
             : fail("the output ends in the middle of a row: {}", quote(pending_));
}

std::string_view Config::value(std::string_view name) const {
  const auto found = values.find(name);
  return found == values.end() ? std::string_view() : found->second;
}

bool Config::lists(std::string_view name, std::string_view item) const {
  return std::ranges::any_of(split(value(name), ','),
                             [&](std::string_view each) { return same_letters(each, item); });
}

Result<Config> read_config(const Client& client) {
  TRY_ASSIGN(const std::string output, client.run({"scontrol", "show", "config"}));
  Config config;
  for (std::string_view line : split(output, '\n')) {
    const std::string_view name = trim(take_until(line, '='));
    const std::string_view value = trim(line);
    config.values.emplace(name, value == "(null)" ? "" : value);
  }
  if (config.value("ClusterName").empty()) {
    return fail("scontrol show config names no cluster: {}", last_line(output));
  }
  return config;
}

}  // namespace jobfit::slurm
