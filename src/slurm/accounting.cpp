#include "slurm/accounting.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/sacct_columns.h"
#include "formats/sacct_rows.h"
#include "slurm/tables.h"

namespace jobfit::slurm {
namespace {

constexpr std::string_view kHeading = "Batch Script for ";

struct Heading {
  size_t begin = 0;
  size_t end = 0;
  std::string_view id;
};

/// "Batch Script for 123" and a rule of dashes, each on a line.
std::vector<Heading> headings_in(std::string_view output) {
  std::vector<Heading> headings;
  for (size_t at = output.find(kHeading); at != std::string_view::npos;
       at = output.find(kHeading, at + 1)) {
    std::string_view rest = output.substr(at + kHeading.size());
    const std::string_view id = take_until(rest, '\n');
    const std::string_view rule = take_until(rest, '\n');
    if (rule.size() > 20 && rule.find_first_not_of('-') == std::string_view::npos) {
      headings.push_back({at, output.size() - rest.size(), id});
    }
  }
  return headings;
}

std::string_view cell(Row row, const Words& columns, std::string_view name) {
  const size_t place = std::ranges::find(columns, name) - columns.begin();
  return place < row.size() ? row[place] : "";
}

}  // namespace

Result<Accounting> Accounting::open(const Client& client, std::string user) {
  Accounting accounting(client, std::move(user));
  auto wanted = split(formats::kWantedSacctColumns, ',');
  wanted.insert(wanted.end(), {"Constraints", "WorkDir", "SubmitLine"});
  TRY_ASSIGN(accounting.columns_, known_sacct_columns(client, wanted));
  return accounting;
}

Words Accounting::sacct() const {
  return {"sacct", "--local", user_.empty() ? "--allusers" : "--user=" + user_};
}

Result<formats::ReadSummary> Accounting::jobs(Time from, Time until,
                                              std::span<const std::string> ids,
                                              const AccountedVisitor& visit) const {
  TRY_ASSIGN(const Timezone utc, Timezone::named("UTC"));
  Words words = sacct();
  words.insert(words.end(), {"--duplicates", "--noconvert", "--starttime=" + utc.format(from),
                             "--endtime=" + utc.format(until)});
  if (!ids.empty()) {
    words.push_back("--jobs=" + join(ids, ","));
  }
  // A job comes out once the row after its last step is in, so the texts of its row wait here.
  std::map<std::string, Accounted, std::less<>> waiting;
  formats::SacctRows rows(columns_, [&](Job&& job) {
    Accounted accounted = std::move(waiting[job.id]);
    waiting.erase(job.id);
    accounted.partial = job.start && job.end && (job.start < from || job.end > until);
    job.usage = accounted.partial ? Usage() : job.usage;
    accounted.job = std::move(job);
    return visit(std::move(accounted));
  });
  const auto take = [&](Row row) -> Status {
    TRY(rows.add(row));
    if (row.front().find_first_of(".[") == std::string_view::npos) {
      waiting[std::string(row.front())] = {{},
                                           std::string(cell(row, columns_, "SubmitLine")),
                                           std::string(cell(row, columns_, "WorkDir"))};
    }
    return {};
  };
  TRY(read_sacct_rows(client_, std::move(words), columns_, take));
  return rows.finish();
}

Result<std::map<std::string, std::string>> Accounting::scripts(
    std::span<const std::string> ids) const {
  Words words = sacct();
  words.insert(words.end(), {"--batch-script", "--jobs=" + join(ids, ",")});
  TRY_ASSIGN(const std::string output, client_.run(words));
  if (auto scripts = split_scripts(output, ids)) {
    return *std::move(scripts);
  }
  TRY_ASSIGN(auto first, scripts(ids.first(ids.size() / 2)));
  TRY_ASSIGN(auto second, scripts(ids.subspan(ids.size() / 2)));
  first.merge(second);
  return first;
}

std::optional<std::map<std::string, std::string>> split_scripts(std::string_view output,
                                                                std::span<const std::string> ids) {
  std::vector<Heading> headings = headings_in(output);
  if (ids.size() == 1 && !headings.empty()) {
    // The first component of a heterogeneous job brings the others with it.
    const auto next = std::find_if(headings.begin() + 1, headings.end(), [&](const Heading& each) {
      return ids.front().ends_with("+0") && each.id.ends_with("+1");
    });
    output = output.substr(0, next == headings.end() ? output.size() : next->begin);
    headings.resize(1);
  }
  std::map<std::string, std::string> scripts;
  std::set<std::string_view> seen;
  for (size_t place = 0; place < headings.size(); ++place) {
    const Heading& heading = headings[place];
    const bool asked = std::ranges::count(ids, heading.id) > 0;
    const bool expected = asked || heading.id.find('+') != std::string_view::npos;
    if (ids.size() > 1 && (!expected || !seen.insert(heading.id).second)) {
      return std::nullopt;
    }
    const size_t end = place + 1 < headings.size() ? headings[place + 1].begin : output.size();
    std::string_view script = output.substr(heading.end, end - heading.end);
    // 22.05 adds a newline to each, and 24.11 only to one that has none. NONE is no script.
    script.remove_suffix(script.ends_with("\n\n") ? 1 : 0);
    if (asked && script.starts_with("#!")) {
      scripts.emplace(heading.id, script);
    }
  }
  return scripts;
}

std::optional<int64_t> accounting_backlog(const Client& client) {
  const auto output = client.run({"sdiag"});
  for (std::string_view line : split(output.ok() ? std::string_view(*output) : "", '\n')) {
    if (take_until(line, ':') == "DBD Agent queue size") {
      return parse_integer(trim(line));
    }
  }
  return std::nullopt;
}

}  // namespace jobfit::slurm
