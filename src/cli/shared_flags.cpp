#include "cli/shared_flags.h"

#include <algorithm>

#include "base/text.h"
#include "formats/dates.h"
#include "service/parameters.h"

namespace jobfit::cli {

void warn_of_late_flags(const Invocation& call, const std::vector<Flag>& own,
                        std::span<const std::string> script_arguments) {
  for (std::string_view argument : script_arguments) {
    const std::string_view name = take_until(argument, '=');
    if (name.starts_with("--") && std::ranges::count(own, name.substr(2), &Flag::name) > 0 &&
        !call.arguments.has(name.substr(2))) {
      call.console.warn(fmt::format(
          "{} comes after the script, so it is the script's argument, not jobfit's", name));
    }
  }
}

std::optional<Seconds> parse_span(std::string_view text) {
  const std::string_view count = text.substr(0, text.size() - 1);
  const size_t unit =
      text.empty() ? std::string_view::npos : std::string_view("hdw").find(text.back());
  if (unit == std::string_view::npos || !all_digits(count) || count.size() >= 6) {
    return std::nullopt;
  }
  return std::chrono::hours(*parse_integer(count) * std::array{1, 24, 168}[unit]);
}

Result<std::optional<Time>> read_date(const Invocation& call, std::string_view flag, bool closes) {
  const auto given = call.arguments.value(flag);
  if (!given) {
    return std::nullopt;
  }
  const std::string_view text = *given;
  if (const auto span = parse_span(text)) {
    return current_time() - *span;
  }
  const Timezone& zone = call.settings.timezone;
  formats::Habit<formats::DateOrder> order;
  const auto time =
      all_digits(text.substr(0, 4)) ? formats::parse_date_time(text, zone, order) : std::nullopt;
  if (!time) {
    return misuse(
        "--{}: {} is not a date such as 2026-03-01 or 2026-03-01T14:05, or a span such as 30d",
        flag, quote(text));
  }
  const bool whole_day = closes && text.find(':') == std::string_view::npos;
  return whole_day ? zone.to_instant(zone.to_local(*time) + std::chrono::days(1)) : *time;
}

std::vector<Flag> operator+(std::vector<Flag> first, const std::vector<Flag>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<Flag> global_flags() {
  return {{"db", "PATH",
           "The store: a file or a postgresql:// URL (JOBFIT_DB; default "
           "~/.local/share/jobfit/jobfit.db)"},
          {"server", "URL", "Ask a site's server, not a store of your own (JOBFIT_SERVER)"},
          {"json", "", "Print JSON"}};
}

std::vector<Flag> price_flags() {
  return {{"cpu-price", "X", "The price of a core-hour"},
          {"memory-price", "X", "The price of a GB-hour of memory"},
          {"gpu-price", "X", "The price of a GPU-hour"},
          {"currency", "NAME", "The currency of those prices"}};
}

// The letters are sacct's.
std::vector<Flag> filter_flags() {
  return {
      {"user", "LIST", "Only these users' jobs", "-u"},
      {"account", "LIST", "Only these accounts' jobs", "-A"},
      {"partition", "LIST", "Only jobs in these partitions", "-r"},
      {"name", "LIST", "Only jobs with these names; * is any text, and run_# is run_1, run_2, ..."},
      {"search", "WORDS",
       "Only jobs with these in their name, user, account or partition; or an id"},
      {"state", "LIST", "Only jobs in these states, such as FAILED,TIMEOUT,OOM", "-s"},
      {"cluster", "LIST", "Only jobs of these clusters", "-M"},
      {"since", "DATE", "Only jobs submitted from then: 2026-03-01, 2026-03-01T14:05 or 30d", "-S"},
      {"until", "DATE", "Only jobs submitted up to then", "-E"},
      kTimezoneFlag};
}

Result<JobFilter> read_filter(const Invocation& call) {
  const Arguments& arguments = call.arguments;
  JobFilter filter{.clusters = arguments.list("cluster"),
                   .users = arguments.list("user"),
                   .accounts = arguments.list("account"),
                   .partitions = arguments.list("partition"),
                   .names = arguments.list("name")};
  if (const auto whole_name = arguments.value("name")) {
    filter.names.push_back(clean_text(*whole_name));  // A name may hold a comma.
  }
  TRY_ASSIGN(
      filter.words,
      service::search_words(clean_text(arguments.value("search").value_or(""))).within("--search"));
  for (const std::string& name : arguments.list("state")) {
    const auto state = parse_state(name);
    if (!state) {
      return misuse("--state: {} is not a Slurm state such as COMPLETED, FAILED, TIMEOUT or OOM",
                    quote(name));
    }
    filter.states.push_back(*state);
  }
  TRY_ASSIGN(filter.since, read_date(call, "since", false));
  TRY_ASSIGN(filter.until, read_date(call, "until", true));
  if (filter.until && filter.since >= filter.until) {
    return misuse("--since is not before --until, so no job could match");
  }
  return filter;
}

std::vector<Flag> file_flags() {
  return {{"columns", "LIST", "The columns of a file with no header, as given to sacct --format"},
          {"delimiter", "TEXT", "The delimiter, if it cannot be told from the file"},
          {"date-order", "dmy|mdy", "How to read a date such as 01/02/2026"},
          {"decimal-mark", "point|comma", "How to read a number such as 1,234"},
          {"strict", "", "Refuse a file that has any bad row"}};
}

Result<formats::ReadOptions> read_file_options(const Invocation& call) {
  const Arguments& arguments = call.arguments;
  formats::ReadOptions options{.timezone = call.settings.timezone,
                               .columns = arguments.list("columns"),
                               .delimiter = arguments.value("delimiter").value_or(""),
                               .strict = arguments.has("strict")};
  if (options.delimiter == "\\t") {
    options.delimiter = "\t";
  }
  if (arguments.has("date-order")) {
    TRY_ASSIGN(const size_t order,
               arguments.choice("date-order", std::array<std::string_view, 2>{"dmy", "mdy"}));
    options.date_order =
        order == 0 ? formats::DateOrder::kDayFirst : formats::DateOrder::kMonthFirst;
  }
  if (arguments.has("decimal-mark")) {
    TRY_ASSIGN(const size_t mark,
               arguments.choice("decimal-mark", std::array<std::string_view, 2>{"point", "comma"}));
    options.decimal_mark = mark == 0 ? '.' : ',';
  }
  return options;
}

}  // namespace jobfit::cli
